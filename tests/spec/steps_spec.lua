local Workspace = require "tests.support.workspace"

describe("steps", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function run(script, input, arguments)
    space:write("in.jsonl", input or '{"n":1}\n{"n":2}\n{"n":3}\n')
    space:script('local input, out = neap.from(neap.file "in.jsonl"), neap.stdout(); ' .. script)
    return space:neap("run p.lua " .. (arguments or ""))
  end

  local function output_of(script, input)
    local result = run(script, input)
    assert.same({ 0, "" }, { result.status, result.err })
    return (result.out:gsub("\n", " "))
  end

  local function numbers(count)
    local lines = {}
    for n = 1, count do lines[n] = ('{"n":%d,"pad":"%s"}\n'):format(n, ("x"):rep(n % 97)) end
    return table.concat(lines)
  end

  it("map gives one result, even a list or false, and nil drops", function()
    assert.equal("[1,1] false ", output_of [[
      input:map(function(e) if e.n == 1 then return { 1, 1 } elseif e.n == 2 then return nil end return false end)
        :to(out)]])
  end)

  it("map reports a missing return", function()
    local result = run "input:map(function(e)\n if e.n ~= 2 then return e.n end end):to(out)"
    assert.same({ 3, "1\n3\n" }, { result.status, result.out })
    assert.matches("in.jsonl:2: map: p.lua:1: missing return", result.err, 1, true)
  end)

  it("warn, once, of a variable that does not exist", function()
    local result = run("KNOWN = 1 input:map(function(event)\nreturn KNOWN and evnet end):to(out)", nil, "--workers 3")
    assert.same({ 0, "" }, { result.status, result.out })
    assert.equal('warning: p.lua:2: there is no variable "evnet", so it is always nil\n', result.err)
  end)

  it("filter keeps what is truthy", function()
    assert.equal('{"n":1} {"n":3} ', output_of "input:filter(function(e) return e.n ~= 2 and 0 end):to(out)")
  end)

  it("flat_map gives what was emitted, as it then was, and then the list's items", function()
    assert.equal('{"n":1,"i":1} {"n":1,"i":2} [1] 7 ', output_of [[
      input:flat_map(function(e)
        if e.n > 1 then return end
        for i = 1, 2 do e.i = i neap.emit(e) end
        return { { 1 }, 7 }
      end):to(out)]])
  end)

  it("flat_map's items do not share what a later step changes", function()
    assert.equal('{"n":2} {"n":2} ', output_of([[
      input:flat_map(function(e) return { e, e } end):map(function(e) e.n = e.n + 1 return e end):to(out)]],
      '{"n":1}\n'))
  end)

  it("flat_map refuses an object, and emit works nowhere else", function()
    assert.matches("must return a list, not an object", run("input:flat_map(function(e) return e end):to(out)").err)
    assert.matches("neap.emit works only in", run("input:map(function(e) neap.emit(e) return e end):to(out)").err)
  end)

  it("each passes the event on, and needs no sink", function()
    local result = run "input:each(function(e) print('saw', e.n) end)"
    assert.equal(0, result.status)
    assert.matches("^saw%s1\nsaw%s2\nsaw%s3\n$", result.err)
    assert.equal("1 2 3 ", output_of "input:each(function() return 9 end):map(function(e) return e.n end):to(out)")
  end)

  it("route takes a name, a list of names or nil", function()
    assert.equal('"a1" "a2" {"n":2} ', output_of [[
      local routes = input:route(function(e) return ({ "a", { "a", "b", "a" } })[e.n] end, { "a", "b" })
      routes.a:map(function(e) e.changed = true return "a" .. e.n end):to(out)
      routes.b:to(out)]])
  end)

  it("route warns of a stream that nothing reads", function()
    local result = run "input:route(function() return 'b' end, { 'a', 'b' }).a:to(out)"
    assert.same({ 0, "" }, { result.status, result.out })
    assert.matches("warning: p.lua:1: nothing reads route.b, so its events are dropped", result.err, 1, true)
  end)

  it("route makes a dead letter of an unknown name", function()
    local result = run "input:route(function() return 'rset' end, { 'rest' }).rest:to(out)"
    assert.equal(3, result.status)
    assert.matches('no stream "rset"; did you mean "rest"?', result.err, 1, true)
  end)

  it("branches do not see each other's changes", function()
    assert.equal('{"o":{"x":2},"l":[1.0,9]} {"o":{"x":1},"l":[1.0],"b":1} {"o":{"x":1},"l":[1.0]} ', output_of([[
      local seen = input:filter(function(e) return e.o.x and e.l[1] end)
      seen:map(function(e) e.o.x = 2 table.insert(e.l, 9) return e end):to(out)
      seen:map(function(e) e.b = 1 return e end):to(out)
      seen:to(out)]], '{"o":{"x":1},"l":[1.0]}\n'))
  end)

  it("merge joins sources in their order, and branches event by event", function()
    assert.equal('1 -1 2 -2 3 -3 "x" ', output_of [[
      local up, down = input:map(function(e) return e.n end), input:map(function(e) return -e.n end)
      up:merge(down, neap.from(neap.list { "x" })):to(out)]])
  end)

  it("meta tells where an event came from", function()
    assert.equal('["file:in.jsonl","in.jsonl",8,2,true] ', output_of [[
      input:filter(function(_, meta) return meta.line == 2 end):map(function(_, meta)
        local timed = meta.time == meta.source_time and math.abs(meta.time / 1000 - os.time()) < 3600
        return { meta.source, meta.partition, meta.offset, meta.line, timed }
      end):to(out)]])
  end)

  it("tombstones pass map, filter and map_batch without a call", function()
    assert.equal("2 null 4 ", output_of [[
      input:map(function(e) return e.n == 2 and neap.tombstone or e end)
        :filter(function(e) return e.n end):map(function(e) return e.n end)
        :map_batch(function(values) for i, n in ipairs(values) do values[i] = n + 1 end return values end):to(out)]])
  end)

  it("map_batch maps at most `count` at a time, and each result keeps its meta", function()
    assert.equal("[2,1,1] [1,3,3] ", output_of [[
      input:map_batch(function(values, metas)
        local results = {}
        for i, e in ipairs(values) do results[i] = e.n ~= 2 and { #values, metas[i].line } end
        return results
      end, { count = 2 }):map(function(r, meta) r[3] = meta.line return r end):to(out)]])
  end)

  it("map_batch refuses a list of another length", function()
    local result = run "input:map_batch(function() return {} end):to(out)"
    assert.matches("as many results as it got values", result.err)
    assert.matches("3 dead letters", result.err)
  end)

  it("an event that fails anywhere leaves no output anywhere", function()
    local result = run([[
      input:to(neap.file "all.csv")
      input:flat_map(function(e) return { e.n, -e.n } end)
        :map(function(n) assert(n % 7 ~= 1, "before") return n end)
        :map_batch(function(values) for _, n in ipairs(values) do assert(n ~= -500, "within") end return values end)
        :map(function(n) assert(n ~= -2000, "after") return n end):to(out)]], numbers(5000), "--workers 2")
    local kept, rows = {}, { "n,pad\n" }
    for n = 1, 5000 do
      if n % 7 ~= 1 and -n % 7 ~= 1 and n ~= 500 and n ~= 2000 then
        kept[#kept + 1], rows[#rows + 1] = ("%d\n%d\n"):format(n, -n), ("%d,%s\n"):format(n, ("x"):rep(n % 97))
      end
    end
    assert.equal(table.concat(kept), result.out)
    assert.equal(table.concat(rows), space:read "all.csv")
    assert.matches("in.jsonl:500: map_batch: p.lua:4: within", result.err, 1, true)
    assert.matches("in.jsonl:2000: map_2: p.lua:5: after", result.err, 1, true)
    assert.matches(("%d dead letters"):format(5000 - #kept), result.err, 1, true)
  end)

  it("give the same bytes with 1, 2 and 5 workers", function()
    local script, input, outputs = [[
      local routes = input:route(function(e) return e.n % 3 == 0 and { "wide", "held" } or "held" end,
        { "wide", "held" })
      local wide = routes.wide:flat_map(function(e)
        for i = 1, e.n % 6000 < 900 and 200 or 1 do neap.emit { n = e.n, i = i, pad = e.pad } end
      end)
      wide:merge(routes.held:map_batch(function(values) return values end, { count = 7 })):to(out)
      input:filter(function(e) return e.n > 15000 end):to(neap.file "late.csv")]], numbers(20000), {}
    for i, workers in ipairs { 1, 2, 5 } do
      local result = run(script, input, "--workers " .. workers)
      assert.same({ 0, "" }, { result.status, result.err })
      outputs[i] = result.out .. space:read "late.csv"
    end
    assert.equal(20000 + 6666 + 1199 * 199 + 5001, select(2, outputs[1]:gsub("\n", "")))
    assert.is_true(outputs[1] == outputs[2] and outputs[1] == outputs[3])
  end)

  it("may be chained by the hundred", function()
    assert.equal("301 302 303 ", output_of [[
      local stream = input:map(function(e) return e.n end)
      for _ = 1, 300 do stream = stream:map(function(n) return n + 1 end) end
      stream:to(out)]])
  end)
end)
