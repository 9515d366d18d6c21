-- From a topic to a file, while neap and the broker are killed.
local cjson = require "cjson"
local Kafka = require "tests.support.kafka"
local new_rig = require "tests.support.kafka_source"
local process = require "tests.support.process"

local KILLS, BROKER_KILLS, KEYS, RECORDS_PER_ROUND = 100, 5, 50, 1500

describe("the Kafka source", function()
  local rig = new_rig({ setup = setup, teardown = teardown, before_each = before_each, after_each = after_each },
    Kafka.own)

  local function size()
    local file = io.open(rig.space:path "out.jsonl")
    if not file then return 0 end
    local bytes = file:seek "end"
    file:close()
    return bytes
  end

  it("gives each record once, and in order for each key", function()
    local kafka, sent = rig.kafka, 0
    local topic = kafka:topic { partitions = 3 }
    local function produce(outcome)
      local records = {}
      for i = 1, RECORDS_PER_ROUND do
        records[i] = { key = "k" .. (sent + i) % KEYS, value = tostring(outcome == "abort" and -1 or sent + i) }
      end
      kafka:produce(topic, records, { transaction = outcome })
      if outcome ~= "abort" then sent = sent + #records end
    end
    rig:script(topic, nil, [[:process("count", function(number, state)
      state.count = (state.count or 0) + 1
      return { number, state.count }
    end)]])
    local function start() return rig.space:start("run p.lua --data data --follow --workers " .. math.random(3)) end

    for kill = 1, KILLS do
      local run, before = start(), size()
      if kill % 10 == 3 then produce "abort" end
      produce(kill % 5 == 0 and "commit" or nil)
      -- Most kills fall among writes and commits, and the rest while it starts.
      if kill % 4 ~= 1 then process.await("output", function() return size() > before or run:poll() end) end
      if kill % (KILLS / BROKER_KILLS) == 10 then
        kafka:kill()
        kafka:restart()
        produce()
        rig:await_lines(sent)
        produce()
      end
      process.sleep(math.random() ^ 3 * 0.02)
      run:signal "KILL"
      assert.equal(128 + 9, run:wait(), run.err())
    end
    kafka:await_records(topic, sent)

    local lines, counts = rig:run "--data data", {}
    assert.equal(sent, #lines)
    for _, line in ipairs(lines) do
      local number, count = unpack(cjson.decode(line))
      local key = number % KEYS
      counts[key] = (counts[key] or 0) + 1
      if count ~= counts[key] or math.ceil(number / KEYS) ~= count then error("out of turn: " .. line) end
    end
    assert.same(kafka:ends(topic), kafka:offsets(rig.group, topic))
  end)

  it("holds event time and shows trouble while the broker is down, and then goes on", function()
    local kafka, now = rig.kafka, os.time() * 1000
    local topic = kafka:topic()
    kafka:produce(topic, { { time = now - now % 6000 - 60000, value = "1" } })
    rig:script(topic, { idle = "2s" },
      ":window { size = '6s', grace = '0s' }:reduce('n', { seed = 0, add = function(n) return n + 1 end })")
    local run = rig.space:start "run p.lua --data data --follow"
    process.await("a commit", function() return kafka:offsets(rig.group, topic)[1] == 1 end)
    kafka:kill()
    process.await("trouble", function() return run.err():find "cannot connect to Kafka" end)
    process.sleep(5)
    assert.same({}, rig:lines())
    kafka:restart()
    assert.same({ "1" }, rig:await_lines(1))
    assert.matches("works again", run.err())
  end)

  it("refuses to use its positions in another cluster", function()
    local topic, other = rig.kafka:topic(), Kafka.shared()
    finally(function() other:close() end)
    rig:script(topic)
    rig:run "--data data"
    rig:script(other:topic { name = topic }, { brokers = other.address })
    assert.matches("its positions are for the cluster", rig:fail "--data data")
  end)
end)
