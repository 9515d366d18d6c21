local Listening = require "tests.support.listening"
local Queues = require "tests.support.queues"
local process = require "tests.support.process"

describe("neap.queue", function()
  local q

  before_each(function() q = Queues.new() end)
  after_each(function() q:close() end)

  local function printed(name, options, flags)
    local body = ("neap.from(neap.queue('a', { %s })):to(neap.stdout())"):format(options or "")
    return (q:run(name, body, flags):gsub("\n$", ""):gsub("\n", " "))
  end

  it("passes payloads on byte for byte", function()
    local text = '{"z": 1.0,"a":340282366920938463463374607431768211455,"e":"\\u00e9","p":[ ]}\n[1, 2]\n"x"\nnull\n'
    q.space:write("in.jsonl", text)
    q:run("first", 'neap.from(neap.file "in.jsonl"):to(neap.queue "a")')
    q:run("second", 'neap.from(neap.queue "a"):filter(function() return true end):to(neap.queue "b")')
    assert.are.equal(text, q:run("third", 'neap.from(neap.queue "b"):to(neap.stdout())'))
    assert.are.equal((text:gsub("\n", " ")), q:payloads "b" .. " ")
  end)

  it("gives eids that increase as text and spell their time", function()
    local events = q:put("a", ("1 "):rep(30000))
    for i = 2, #events do assert.is_true(events[i - 1].eid < events[i].eid) end
    local last = events[30000]
    local prefix = os.date("!z/%Y/%m/%d/%H/%M/", math.floor(last.timestamp / 1000))
    assert.truthy(last.eid:find(("^%s%.0f%%-%s$"):format(prefix, last.timestamp, ("%d"):rep(7))))
  end)

  it("keeps a position for each pipeline", function()
    q:put("a", "1 2")
    assert.are.equal("1 2", printed "one")
    q:put("a", "3")
    assert.are.equal("3", printed "one")
    assert.are.equal("", printed "one")
    assert.are.equal("1 2 3", printed "two")
  end)

  it("takes start, stop and limit", function()
    local events = q:put("a", "1 2 3 4 5")
    local function at(option, i, length) return ("%s = %q"):format(option, events[i].eid:sub(1, length)) end
    assert.are.equal("3 4 5", printed("after", at("start", 2)))
    assert.are.equal("", printed("after", at("start", 1)))
    assert.are.equal("1 2 3 4 5", printed("day", at("start", 1, #"z/2022/04/20")))
    assert.are.equal("", printed("future", 'start = "z/2200"'))
    assert.are.equal("", printed("latest", 'start = "latest"'))
    assert.are.equal("1 2 3", printed("until", at("stop", 3), "--follow"))
    assert.are.equal("4 5", printed "until")
    assert.are.equal("", printed("past", 'stop = "2001-01-01T00:00:00Z"', "--follow"))
    assert.are.equal("1 2", printed("some", "limit = 2", "--follow"))
    assert.are.equal("3 4", printed("some", "limit = 2"))
    q:put("a", "6")
    assert.are.equal("6", printed("latest", 'start = "latest"'))
    assert.are.equal("", printed "future")
  end)

  it("ends a following run when the clock passes stop", function()
    q:put("a", "1")
    assert.are.equal("1", printed("p", os.date('!stop = "%Y-%m-%dT%H:%M:%SZ"', os.time() + 2), "--follow"))
  end)

  it("chooses a queue for each event", function()
    q:put("a", '{"to":"x.csv"} {} {"to":"y"} {"to":"x.csv","n":2} {"to":""} {"to":{}}')
    q.space:script 'neap.from(neap.queue "a"):to(neap.queue(function(e) return e.to end, { default = "rest" }))'
    assert.are.equal(3, q:try("run p.lua").status)
    assert.are.equal('{"to":"x.csv"} {"to":"x.csv","n":2}', q:payloads "x.csv")
    assert.are.equal('{"to":"y"}', q:payloads "y")
    assert.are.equal("{}", q:payloads "rest")
    local dead = q:decoded "dead list p"
    assert.truthy(dead[1].message:find "has 1 to 200 bytes")
    assert.truthy(dead[2].message:find "must return a name")
  end)

  it("keeps keys, times and tombstones, which drive tables and windows", function()
    q:put("in", '{"k":"a","t":1000,"v":1} {"k":"b","t":2000,"v":2} {"k":"a","t":3000} {"k":"b","t":61000,"v":3} '
      .. '{"k":"b","t":70000,"v":4} {"k":"b","t":4000,"v":5}')
    q:run("first", [[neap.from(neap.queue "in"):key_by(function(e) return e.k end)
      :timestamp(function(e) return e.t end):map(function(e) return e.v or neap.tombstone end):to(neap.queue "a")]])
    local gone = q:read("a")[3]
    assert.are.same({ "a", 3000, true }, { gone.key, gone.time, gone.tombstone })
    q:run("rows", 'neap.from(neap.queue "a"):to_table("rows"):to_stream():to(neap.null())')
    assert.are.equal('{"key":"b","value":5}\n', q:neap "get rows rows")
    q.space:script [[neap.from(neap.queue "a"):window { size = "1m" }
      :reduce("n", { seed = 0, add = function(n) return n + 1 end })
      :map(function(n, meta) return { meta.key, meta.window_start, n } end):to(neap.stdout())]]
    assert.are.equal('["a",0,2]\n["b",0,1]\n', q:try("run p.lua").out)
    assert.truthy(q:decoded("dead list p")[1].message:find "is late")
  end)

  it("keeps headers over two hops and a key, but not on a list", function()
    local site = Listening.new()
    q:close()
    q.space = site.space
    site:run 'neap.from(neap.http "URL/in"):to(neap.queue "a")'
    site:assert_answer(200, "accepted", "1", { "X-Trace: seven" })
    q:run("second", [[neap.from(neap.queue "a"):process("s", function(e) return e end):to(neap.queue "b")
      :batch("one", { count = 1 }):to(neap.queue "c")]])
    assert.are.equal('"seven"\n', q:run("third", [[neap.from(neap.queue "b")
      :map(function(_, meta) return meta.headers["x-trace"] end):to(neap.stdout())]]))
    assert.is_nil(q:read("c")[1].headers)
  end)

  it("gives no key to the windows of events that have none", function()
    q:put("a", "1")
    q:run("p", [[neap.from(neap.queue "a"):window { size = "1m" }
      :reduce("n", { add = function(a, b) return a + b end }):to(neap.queue "b")]], "--final")
    assert.is_nil(q:read("b")[1].key)
  end)

  it("keeps bytes, an empty value, null and a tombstone apart", function()
    q:run("first", [[neap.from(neap.list { "a\nb\n", "", "null", neap.tombstone, "\0\255" })
      :to(neap.queue("a", { format = "bytes" }))]])
    assert.are.equal('"a\\nb\\n" "" "null" null "AP8="', q:payloads "a")
    assert.are.equal("4\n0\n4\n-1\n2\n", q:run("second", [[neap.from(neap.queue("a", { format = "bytes" }))
      :flat_map(function(v) return { v == neap.tombstone and -1 or #v } end):to(neap.stdout())]]))
  end)

  it("reads JSON that was queued as bytes on one line", function()
    q:run("first", [[neap.from(neap.list { '{\n "a": 1\n}', "2" }):to(neap.queue("a", { format = "bytes" }))]])
    assert.are.equal('{"a":1} 2', printed "p")
  end)

  it("carries CSV rows with their columns, beside JSON", function()
    q:run("first", [[neap.from(neap.list { { n = 1, s = "x,\ny" } }):to(neap.queue("a", { format = "csv" }))]])
    q:put("a", '{"n":2}')
    q:run("third", [[neap.from(neap.list { { n = 3 } })
      :to(neap.queue("a", { format = "tsv", columns = { "m", "n" } }))]])
    assert.are.equal('{"n":"1","s":"x,\\ny"} {"n":2} {"m":"","n":"3"}', printed "p")
  end)

  it("takes types, also with their own bytes", function()
    local types = [[
      local Point = neap.record("Point", { { "x", "integer" } })
      local Packed = neap.record("Packed", { { "x", "integer" } })
      function Packed:to_bytes() return "x=" .. self.x .. "\n" end
      function Packed.from_bytes(bytes) return Packed { x = tonumber(bytes:match "^x=(%d+)\n$") } end
    ]]
    q:put("a", '{"x":1,"y":2} {"x":"no"}')
    q.space:script(types .. [[neap.from(neap.queue("a", { type = Point }))
      :map(function(p) return Packed { x = p.x } end):to(neap.queue("b", { type = Packed }))]])
    assert.are.equal(3, q:try("run p.lua").status)
    assert.are.equal('"x=1\\n"', q:payloads "b")
    assert.are.equal("1\n", q:run("last", types .. [[neap.from(neap.queue("b", { type = Packed }))
      :map(function(p) return p.x end):to(neap.stdout())]]))
  end)

  it("expires only what every reader has read", function()
    local writer = 'neap.from(neap.queue "in"):to(neap.queue("a", { retention = "0ms" }))'
    q:put("in", "1 2 3 4")
    assert.are.equal("", printed "slow")
    q:run("writer", writer)
    assert.are.equal("1 2 3 4", printed "quick")
    q:run("writer", writer)
    assert.are.equal("1 2 3 4", q:payloads "a")
    assert.are.equal("1", printed("slow", "limit = 1"))
    q:run("writer", writer)
    assert.are.equal("2 3 4", q:payloads "a")
    assert.are.equal("2 3 4", printed "slow")
    q:run("writer", writer)
    assert.are.same({ 0, 0 }, { q:listed("a").events, q:listed("a").bytes })
  end)

  it("expires chosen queues while idle, and keeps young events", function()
    q:put("in", '"x" "y"')
    q.space:script [[neap.pipeline { checkpoint = "20ms" }
      neap.from(neap.queue "in"):to(neap.queue(function(e) return e end, { retention = "300ms" }))
        :to(neap.queue("young", { retention = "1h" }))]]
    q:start "run p.lua --follow"
    q:await_events("young", 2)
    process.await("expiry", function() return q:listed("x").events + q:listed("y").events == 0 end)
    assert.are.equal('"x" "y"', q:payloads "young")
  end)

  it("stays within bounded memory when one batch makes 200 MB", function()
    q:put("a", "1")
    local noise = "math.randomseed(1) local t = {} for i = 1, 1e5 do t[i] = string.char(math.random(0, 255)) end "
      .. "local NOISE = table.concat(t) "
    q.space:script(noise .. [[neap.from(neap.queue "a"):flat_map(function() for i = 1, 2000 do neap.emit(i) end end)
      :key_by(function(i) return i end):process("big", function(i) return i .. NOISE end)
      :to(neap.queue("b", { format = "bytes" }))]])
    local child = q:start "run p.lua --follow --workers 2"
    q:await_events("b", 2000)
    local peak_kb = tonumber(q.space:shell(("cat /proc/%d/status"):format(child.pid)):match "VmHWM:%s*(%d+)")
    local is_sanitized = q.space.binary:find "/address/neap$" or q.space.binary:find "/thread/neap$"
    assert.truthy(peak_kb < 120000 or is_sanitized, peak_kb .. " kB")
    assert.are.equal("2000\n", q:run("check", noise .. [[neap.from(neap.queue("b", { format = "bytes" }))
      :key_by(function() return "" end)
      :process("n", function(text, state)
        state.n = (state.n or 0) + 1
        assert(text == state.n .. NOISE)
        return state.n == 2000 and state.n or nil
      end):to(neap.stdout())]]))
  end)

  it("is refused without a data directory", function()
    for _, body in ipairs { '(neap.queue "a"):to(neap.null())', '(neap.list { 1 }):to(neap.queue "a")' } do
      q.space:script("neap.from" .. body)
      local result = q.space:neap "run p.lua"
      assert.are_not.equal(0, result.status)
      assert.truthy(result.err:find "p.lua:1: .*%-%-data", result.err)
    end
  end)

  for source, complaint in pairs {
    ['neap.queue ""'] = "has 1 to 200 bytes",
    ['neap.queue "a\\nb"'] = "no control characters",
    ['neap.queue("a", { start = "z/2022-04" })'] = "`start`: .* is not an eid",
    ['neap.queue("a", { stop = "noon" })'] = "`stop`: .* is no place in a queue",
    ['neap.queue("a", { retention = "1d" })'] = "as a sink",
    ["neap.queue(print)"] = "must be a string",
  } do
    it("refuses at load " .. source, function()
      q.space:script(("neap.from(%s):to(neap.null())"):format(source))
      local result = q:try "check p.lua"
      assert.are.equal(2, result.status)
      assert.truthy(result.err:find("p.lua:1: .*" .. complaint), result.err)
    end)
  end
end)
