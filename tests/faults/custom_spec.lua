-- Connectors in Lua under random kills, and random acknowledgements against a naive twin.
local Workspace = require "tests.support.workspace"
local custom = require "tests.support.custom"
local process = require "tests.support.process"

local SEED = tonumber(os.getenv "NEAP_SEED") or 1

describe("with seed " .. SEED .. ",", function()
  local space

  before_each(function()
    space = Workspace.new()
    math.randomseed(SEED)
  end)
  after_each(function() space:close() end)

  -- Replays a log in which a processor has said what it took and acknowledged. Gives the number of events that are
  -- done, and of the calls that got some again.
  local function follow_twin(log)
    local done, repeats, expected, acknowledged = 0, 0, 1, {}
    for word, first, last in log:gmatch "<(%a+) (%d*) ?(%d*)>" do
      if word == "call" then
        if expected > done + 1 then repeats = repeats + 1 end
        expected, acknowledged = done + 1, {}
      elseif word == "took" then
        assert.equal(expected, tonumber(first))
        expected = tonumber(last) + 1
      else
        for n = tonumber(first), tonumber(last) do acknowledged[n] = true end
        while acknowledged[done + 1] do done = done + 1 end
      end
    end
    return done, repeats
  end

  for _, arguments in ipairs { "", "--data data" } do
    it("tokens in any order, twice or never, have just the rest delivered again " .. arguments, function()
      space:write("in.jsonl", custom.numbered(1, 30000))
      custom.script(space, ([[
        math.randomseed(%d)
        input():processor(function(batches)
          local held, left = {}, math.random(40)
          local function ack(batch)
            say("ack", batch.events[1].n, batch.events[#batch.events].n)
            batch.token:ack()
          end
          say "call"
          for batch in batches do
            say("took", batch.events[1].n, batch.events[#batch.events].n)
            table.insert(held, math.random(#held + 1), batch)
            while #held > 0 and math.random() < 0.4 do
              ack(held[1])
              if math.random() < 0.7 then table.remove(held, 1) end
            end
            left = left - 1
            if left == 0 then break end
          end
          for _, batch in ipairs(held) do
            if math.random() < 0.9 then ack(batch) end
          end
          assert(math.random() < 0.8, "no luck")
        end, { count = 97 })]]):format(SEED))
      local done, repeats = follow_twin(custom.run(space, 0, arguments))
      assert.equal(30000, done)
      assert(repeats > 0)
    end)
  end

  it("random kills lose no event, and no position is acknowledged before it is stored", function()
    local LAST = 6000
    custom.script(space, ([[
      neap.pipeline { checkpoint = "10ms" }
      local function show(word, events)
        local found = {}
        for i, event in ipairs(events) do found[i] = event.n end
        say(word, unpack(found))
      end
      local function dawdle(seconds)
        local due = os.clock() + seconds
        while os.clock() < due do end
      end
      neap.from(neap.source {
        read = function(position)
          local last, events = position or 0, {}
          say("from", last)
          dawdle(0.004)
          for n = last + 1, math.min(last + math.random(40), %d) do events[#events + 1] = { n = n } end
          if #events > 0 then return events, last + #events end
        end,
        ack = function(position) say("ack", position) end,
      }):process("count", function(_, state)
        state.n = (state.n or 0) + 1
        return { n = state.n }
      end):to(neap.file "out.jsonl"):to(neap.sink { count = 50, write = function(values)
        assert(math.random() < 0.95, "no luck")
        show("sink", values)
      end }):processor(function(batches)
        local held = {}
        for batch in batches do table.insert(held, math.random(#held + 1), batch) end
        for _, batch in ipairs(held) do
          dawdle(0.001)
          if math.random() < 0.98 then
            show("window", batch.events)
            batch.token:ack()
          end
        end
      end, { window = "30ms", eager = 2, count = 50 })]]):format(LAST))
    local seen, acknowledged, kills = { sink = {}, window = {} }, 0, 0
    repeat
      local child = space:start "run p.lua --data data"
      custom.await_said(child, "from", 1)
      if kills < 20 then
        process.sleep(math.random() * 0.15)
        child:signal "KILL"
      end
      local result = child.finish()
      assert(result.status == 0 or result.status == 137, result.err)
      assert(custom.numbers(result.err, "from")[1] >= acknowledged)
      acknowledged = math.max(acknowledged, unpack(custom.numbers(result.err, "ack")))
      for word, found in pairs(seen) do
        for _, n in ipairs(custom.numbers(result.err, word)) do found[n] = n end
      end
      kills = kills + 1
    until result.status == 0
    assert(kills > 1)
    assert.equal(LAST, acknowledged)
    assert.equal(custom.numbered(1, LAST), space:read "out.jsonl")
    assert.same({ sink = custom.range(1, LAST), window = custom.range(1, LAST) }, seen)
  end)
end)
