local Workspace = require "tests.support.workspace"
local in_script = require "tests.support.in_script"

describe("the library in a running pipeline", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function run(setup, step, input, workers)
    space:write("in.jsonl", input)
    space:script(("%s\nneap.from(neap.file 'in.jsonl'):map(function(e) %s end):to(neap.stdout())"):format(setup, step))
    local result = space:neap("run p.lua --workers " .. (workers or 1))
    assert.equal(0, result.status, result.err)
    return result
  end

  local function assert_logged(result, lines)
    for _, line in ipairs(lines) do assert.matches(line .. "\n", result.err, 1, true) end
  end

  -- Long enough to make several batches.
  local function numbered(count)
    local lines = {}
    for i = 1, count do lines[i] = ('{"n":%d,"pad":"%s"}\n'):format(i, ("x"):rep(100)) end
    return table.concat(lines)
  end

  it("logs any values, on stderr", function()
    local result = run("", [[
      print("a", 1.5, nil, true, e.id, neap.null, e)
      neap.log("called", { 1, 2 })
      neap.log.debug "unseen"
      local loop = { n = 0 / 0, list = { 1, math.huge } }
      loop.self = loop
      neap.log.warn(loop)
      neap.log.error(setmetatable({}, { __tostring = function() return "own" end }), neap.regex "a")
      local wide = { print }
      for _ = 1, 15 do wide = { wide, wide, wide, wide } end
      print({ print, wide }, setmetatable({}, { __tostring = function() error {} end }))
      return 1
    ]], '{"id":12345678901234567890}\n')
    assert.equal("1\n", result.out)
    assert_logged(result, {
      'a\t1.5\tnil\ttrue\t12345678901234567890\tnull\t{"id":12345678901234567890}',
      "called\t[1,2]",
      'warning: {"list":[1,inf],"n":nan,"self":<cycle>}',
      "error: own\ta regex",
      "...]]\t<cannot be shown>",
    })
    assert.is_nil(result.err:find "unseen")
  end)

  it("keeps a secret out of logged tables and labels", function()
    space:write("key", 'first"line\nsecond line\n')
    local result = run("local key = neap.secret 'key'", [[
      print { key = key, other = 'a"b' }
      neap.counter("uses"):inc { key = key }
      return nil
    ]], "{}\n")
    assert_logged(result, { '{"key":"[secret]","other":"a\\"b"}', 'counter uses{key="[secret]"}: 1' })
  end)

  it("adds up metrics over all workers", function()
    local result = run([[
      local seen, idle = neap.counter("seen", { help = "Events." }), neap.counter "idle"
      local sizes = neap.histogram("sizes", { buckets = { 10, 100 } })
    ]], [[
      seen:inc()
      neap.counter("parity"):add(2, { odd = e.n % 2 == 1, note = 'a"b', none = "" })
      neap.gauge("level"):set(2.5)
      neap.gauge("balance"):dec { side = 1 }
      sizes:observe(e.n)
      return nil
    ]], numbered(40000), 3)
    assert_logged(result, {
      "counter seen: 40000",
      "counter idle: 0",
      'counter parity{note="a\\"b",odd="false"}: 40000',
      'counter parity{note="a\\"b",odd="true"}: 40000',
      "gauge level: 2.5",
      'gauge balance{side="1"}: -40000',
      "histogram sizes: count 40000, sum 800020000, mean 20000.5",
    })
  end)

  it("counts labels past the limit together", function()
    local result = run("", "neap.counter('ids'):inc { id = e.n } return nil", numbered(1500))
    assert_logged(result, { 'counter ids{id="1000"}: 1', 'counter ids{overflow="true"}: 500' })
    assert.equal(1, select(2, result.err:gsub("too many sets of labels", "")))
  end)

  it("refuses metrics that Prometheus could not show", function()
    in_script [[
      local count = neap.counter "count"
      neap.histogram("wait", { buckets = { 1, 2 } })
      raises("letters, digits and underscores", neap.counter, "rows-seen")
      raises("the server's", neap.gauge, "neap_up")
      raises("it is a counter", neap.gauge, "count")
      raises("clash with wait", neap.counter, "wait_count")
      raises("other buckets", neap.histogram, "wait", { buckets = { 1, 3 } })
      raises("must rise", neap.histogram, "other", { buckets = { 2, 1 } })
      raises("`amount` of counter:inc must be 0 or more", count.inc, count, -1)
      raises("a finite number", count.inc, count, 0 / 0)
      raises('the name "a b"', count.inc, count, { ["a b"] = 1 })
      raises("`labels.a` of counter:inc", count.inc, count, { a = {} })
      raises("with a colon", count.inc, 1)
      raises("1000 metrics already", function() for i = 1, 1000 do neap.counter("c" .. i) end end)
    ]]
  end)

  it("gives each worker and run its own UUIDs", function()
    local seen, count = {}, 0
    for _ = 1, 2 do
      for id in run("", "return neap.uuid()", numbered(20000), 3).out:gmatch "[^\n]+" do
        if not seen[id] then seen[id], count = true, count + 1 end
      end
    end
    assert.equal(40000, count)
  end)

  it("caches a decoded object past its event, safe from changes", function()
    local result = run("local cache = neap.cache { size = 2 }", [[
      if e.n == 1 then cache:set("first", e) end
      e.n = -e.n
      local first = cache:get "first"
      local n = first.n
      first.n = 0
      if e.n == -20000 then return { n, #first.pad } end
      return nil
    ]], numbered(20000))
    assert.equal("[1,100]\n", result.out)
  end)

  it("forgets the least used, the expired and the removed", function()
    in_script [[
      local cache = neap.cache { size = 2, ttl = "1h" }
      cache:set("a", false)
      cache:set("b", 2)
      same(cache:get "a", false)
      cache:set("c", 3)
      same(cache:get "b", nil)
      cache:set("c", 4)
      same({ cache:get "a", cache:get "c" }, { false, 4 })
      cache:set("c", nil)
      same(cache:get "c", nil)
      cache:set(neap.int "9007199254740993", neap.regex "x")
      same(cache:get("9007199254740993"):test "x", true)
      same(cache:get(neap.int "9007199254740992"), nil)
      cache:set(0.1 + 0.2, 1)
      same(cache:get(0.3), nil)
      cache:set("brief", 1, "1ms")
      repeat until cache:get "brief" == nil
      cache:clear()
      same(cache:get "9007199254740993", nil)
      local brief = neap.cache { ttl = "1ms" }
      brief:set(1, 1)
      repeat until brief:get(1) == nil
      raises("`key` of cache:get", cache.get, cache, nil)
      raises('did you mean "size"', neap.cache, { sise = 1 })
      raises("`ttl` of neap.cache", neap.cache, { ttl = 5 })
    ]]
  end)
end)
