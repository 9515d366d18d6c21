local Queues = require "tests.support.queues"
local json = require "cjson"

local PRELUDE = [[
  local function keyed(queue) return neap.from(neap.queue(queue)):key_by(function(e) return e.k end) end
  local function timed(queue) return keyed(queue):timestamp(function(e) return e.t end) end
  local COUNT = { seed = 0, add = function(n) return n + 1 end }
]]

describe("lineage", function()
  local q, parents

  before_each(function() q = Queues.new() end)
  after_each(function() q:close() end)

  -- Each event is put by itself, so that their source times differ.
  local function put(queue, words)
    for word in words:gmatch "%S+" do
      local key, time = word:match "(%a)@?(%d*)"
      parents = q:put(queue, ('{"k":"%s","t":%d}'):format(key, tonumber(time) or 0))
    end
  end

  local function run(steps, flags)
    return q:run("p", PRELUDE .. steps .. ':to(neap.queue "out")', flags)
  end

  -- "first-last/units" for each event of "out", with the events of "a" numbered from 1.
  local function spans()
    local numbers, texts = {}, {}
    for i, parent in ipairs(q:read "a") do numbers[parent.eid], parents[i] = i, parent end
    for i, made in ipairs(q:read "out") do
      local span = made.correlation_id
      assert.are.equal("a", span.source)
      assert.are.equal(parents[numbers[span.start]].event_source_timestamp, made.event_source_timestamp)
      texts[i] = ("%d-%d/%d"):format(numbers[span.start], numbers[span["end"]], span.units)
    end
    return table.concat(texts, " ")
  end

  it("goes back over three hops", function()
    put("q0", "x y")
    for hop = 1, 3 do
      q:run("hop" .. hop, ([[neap.from(neap.queue "q%d"):map(function(e) return { e } end):to(neap.queue "q%d")]])
        :format(hop - 1, hop))
    end
    local traced = q:decoded("queue trace q3 " .. q:read("q3")[2].eid)
    assert.are.equal(4, #traced)
    for i, event in ipairs(traced) do
      local writer, eid = i < 4 and "hop" .. 4 - i or "put", i < 4 and traced[i + 1].eid
      assert.are.same({ i - 1, "q" .. 4 - i, writer }, { event.hop, event.event, event.id })
      assert.are.equal(parents[2].event_source_timestamp, event.event_source_timestamp)
      assert.are.same(eid and { source = "q" .. 3 - i, start = eid, ["end"] = eid, units = 1 } or nil,
        event.correlation_id)
    end
    assert.are.equal("y", traced[4].payload.k)
  end)

  it("fills meta before and after a key", function()
    put("a", "x")
    local shown = q:run("p", PRELUDE .. [[keyed "a":map(function(_, meta) return meta end):to(neap.stdout())
      :process("s", function(_, _, meta) return meta end):to(neap.stdout())]])
    local before, after = shown:match "(.-)\n(.-)\n"
    local eid, time = parents[1].eid, parents[1].event_source_timestamp
    assert.are.equal(before, after)
    assert.are.same({
      eid = eid, key = "x", time = time, source_time = time, source = "queue:a", partition = "a", offset = 0,
      headers = {}, correlation = { source = "a", start = eid, ["end"] = eid, units = 1 },
    }, json.decode(before))
  end)

  it("is absent without a queue to read", function()
    run "neap.from(neap.list { 1, 2 }):batch('b', { count = 2 })"
    assert.is_nil(q:read("out")[1].correlation_id)
  end)

  local TWICE = ":flat_map(function(e) return { e, e } end)"
  local MAP_BATCH = ":map_batch(function(values) return values end)"
  local REKEY = ":key_by(function() return 'all' end)"
  for _, case in ipairs {
    { "flat_map", "x y", 'keyed "a"' .. TWICE, "1-1/1 1-1/1 2-2/1 2-2/1" },
    { "map_batch", "x y", 'keyed "a"' .. MAP_BATCH, "1-1/1 2-2/1" },
    { "keys and tables", "x y x", 'keyed "a":reduce("n", COUNT):to_stream()' .. REKEY .. ':dedupe("d", function(n, m) '
      .. "return m.eid end)", "1-1/1 2-2/1 3-3/1" },
    { "lists", "x y x x", 'keyed "a":batch("b", { count = 2 })', "1-3/2 4-4/1 2-2/1" },
    { "lists of one event's results", "x x", 'keyed "a"' .. TWICE .. ':batch("b", { count = 4 })', "1-2/2" },
    { "lists of lists", "x y y x", 'keyed "a":batch("b", { count = 2 })' .. MAP_BATCH .. REKEY
      .. ':batch("c", { count = 2 })', "1-4/4" },
    { "hopping windows", "x@5 x@15 y@16", 'timed "a":window { size = "20ms", every = "10ms" }:reduce("n", COUNT)',
      "1-1/1 1-2/2 3-3/1 2-2/1 3-3/1" },
    { "updates", "x x", 'timed "a":window { size = "1s", updates = true }:reduce("n", COUNT)', "1-1/1 1-2/2" },
    { "sessions that meet", "x@0 x@20 y@5 x@10", 'timed "a":window { gap = "12ms" }:reduce("n", { seed = 0, '
      .. "add = COUNT.add, merge = function(a, b) return a + b end })", "3-3/1 1-4/3" },
    { "timers", "x@5 y@9", 'timed "a":process("s", function(e) neap.timer(e.t + 100) end, '
      .. "{ on_timer = function() return 1 end })", "1-1/1 2-2/1" },
  } do
    it("covers " .. case[1], function()
      put("a", case[2])
      run(case[3], "--final --workers 2")
      assert.are.equal(case[4], spans())
    end)
  end

  it("is an event's own again in the next branch", function()
    put("a", "x x")
    run('local s = keyed "a":process("s", function(e) return e end); s:batch("b", { count = 2 }):to(neap.null()); s')
    assert.are.equal("1-1/1 2-2/1", spans())
  end)

  it("waits in a window's state between runs", function()
    local steps = 'timed "a":window { size = "1s" }:reduce("n", COUNT)'
    for _, words in ipairs { "x@1 y@2", "x@3", "x@4 y@9000" } do
      put("a", words)
      run(steps)
    end
    assert.are.equal("1-4/3 2-2/1", spans())
    local traced = q:decoded("queue trace out --limit 2 " .. q:read("out")[1].eid)
    assert.are.same({ 4, 3, 4, 2 }, { #traced, traced[4].units, traced[4].found, traced[4].shown })
  end)

  it("is kept by dead letters for their replay", function()
    put("a", "x x y")
    local steps = 'local function fail(e) return assert(MENDED, "no") and e end '
      .. 'keyed "a":map(function(e) return e.k == "y" and fail(e) or e end):batch("b", { count = 2 }):map(fail)'
    q.space:script("local MENDED = false " .. PRELUDE .. steps .. ':to(neap.queue "out")')
    assert.are.equal(3, q:try("run p.lua").status)
    run("local MENDED = true " .. steps, "--replay")
    assert.are.equal("1-2/2 3-3/1", spans())
  end)

  it("names both queues of a join", function()
    put("a", "x@1 y@2")
    put("b", "x@3")
    run('timed "b":outer_join(timed "a", function() return 1 end, { name = "j", within = "1s" })', "--final")
    local made, left = q:read "out", q:read "a"
    local function span(queue, event) return { source = queue, start = event.eid, ["end"] = event.eid, units = 1 } end
    local both = span("a", left[1])
    both.others = { span("b", parents[1]) }
    assert.are.same({ both, span("a", left[2]) }, { made[1].correlation_id, made[2].correlation_id })
    assert.are.equal(3, #q:decoded("queue trace out " .. made[1].eid))
  end)
end)
