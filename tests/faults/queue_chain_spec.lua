local Queues = require "tests.support.queues"
local Server = require "tests.support.server"
local process = require "tests.support.process"
local trial = require "tests.faults.trial"

local ROUNDS, EVENTS_PER_ROUND = 40, 1500

-- The middle hop numbers each key's events, so state that was applied twice would show too.
local HOPS = {
  'neap.from(neap.queue "q0"):key_by(function(e) return e.id % 7 end):to(neap.queue "q1")',
  'neap.from(neap.queue "q1"):process("n", function(e, s) s.n = (s.n or 0) + 1; e.n = s.n return e end)'
    .. ':to(neap.queue "q2")',
  'neap.from(neap.queue "q2"):to(neap.queue(function() end, { default = "q3" }))',
}

describe("a chain of three pipelines", function()
  local q

  before_each(function()
    q = Queues.new()
    for i, hop in ipairs(HOPS) do q.space:script('neap.pipeline { checkpoint = "2ms" } ' .. hop, i .. ".lua") end
    math.randomseed(trial.SEED)
  end)

  after_each(function() q:close() end)

  local function start(hop, fault)
    return q:start(("run %d.lua --follow --workers %d"):format(hop, math.random(3)), { env = { NEAP_FAULT = fault } })
  end

  -- Calls `disturb` at some moment after each round's events set out, and then checks the last queue.
  local function feed(disturb)
    for round = 1, ROUNDS do
      local lines = {}
      for i = 1, EVENTS_PER_ROUND do lines[i] = ('{"id":%d}\n'):format((round - 1) * EVENTS_PER_ROUND + i) end
      local putting = q:start("queue put q0", { stdin = table.concat(lines) })
      process.sleep(math.random() * 0.04)
      disturb()
      assert.are.equal(0, putting.finish().status)
    end
    q:await_events("q3", ROUNDS * EVENTS_PER_ROUND)
    local first, before, last = q:read "q0", q:read "q2", q:read "q3"
    assert.are.equal(#first, #last)
    for id, event in ipairs(last) do
      local is_right = event.payload.id == id and event.payload.n == math.ceil(id / 7)
        and event.correlation_id.start == before[id].eid
        and event.event_source_timestamp == first[id].event_source_timestamp
      if not is_right then error(("event %d is wrong (NEAP_SEED=%d)"):format(id, trial.SEED)) end
    end
  end

  it("leaves each event once in the last queue, whichever are killed", function()
    local children = { start(1), start(2), start(3) }
    feed(function()
      local victims = math.random(7)
      for hop, child in ipairs(children) do
        if bit.band(victims, 2 ^ (hop - 1)) > 0 then
          child:signal "KILL"
          assert.are.equal(trial.KILLED, child:wait(), child.err())
          children[hop] = start(hop)
        end
      end
    end)
  end)

  it("does so under a server, when that, a pipeline or both are killed", function()
    local server = Server.start(q.space)
    for hop = 1, #HOPS do server:must(("load %d.lua"):format(hop)) end
    feed(function()
      local victims = math.random(3)
      if victims ~= 1 then server:signal_pipeline(tostring(math.random(#HOPS)), "KILL") end
      if victims == 2 then return end
      assert.are.equal(trial.KILLED, server:stop("KILL").status)
      server = Server.start(q.space)
      server:await_state(tostring(math.random(#HOPS)), "running")
    end)
  end)

  it("wakes a reader although the writer dies between its commit and telling of it", function()
    q:put("q2", '{"id":0}')
    start(3)
    q:await_events("q3", 1)
    q:put("q1", '{"id":1}')
    assert.are.equal(trial.KILLED, start(2, "checkpoint.committed:1"):wait())
    q:await_events("q3", 2)
  end)
end)
