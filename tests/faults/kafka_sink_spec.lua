local cjson = require "cjson"
local Kafka = require "tests.support.kafka"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Server = require "tests.support.server"
local trial = require "tests.faults.trial"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

local KILLS, BROKER_KILLS, KEYS = 100, 5, 7

describe("the Kafka sink", function()
  local kafka, spaces

  -- Idle transactional ids are forgotten after seconds and not days, so all the tests meet with that.
  setup(function()
    kafka = Kafka.own {
      ["transactional.id.expiration.ms"] = 2000,
      ["transaction.remove.expired.transaction.cleanup.interval.ms"] = 500,
    }
  end)
  teardown(function() kafka:close() end)
  before_each(function() spaces = {} end)
  after_each(function()
    for _, space in ipairs(spaces) do space:close() end
  end)

  local function new_space(body, ...)
    local space = Workspace.new()
    spaces[#spaces + 1] = space
    publishing.script(space, kafka.address, body:format(...))
    space:write("in.jsonl", "")
    return space
  end

  local points = trial.points "^outbox%."
  points[#points + 1], points[#points + 2] = "checkpoint.written", "checkpoint.committed"
  for _, point in ipairs(points) do
    it("leaves each event or its dead letter once after crashes at " .. point, function()
      local topic = kafka:topic { config = { ["max.message.bytes"] = "20000" } }
      local space = new_space("input:to(kafka(%q, { config = { ['batch.size'] = 10000 } }))", topic)
      local large = ('"%s"\n'):format(("x"):rep(30000))
      for round = 0, 2 do
        space:append("in.jsonl", numbered(20 * round + 1, 20 * round + 10) .. large
          .. numbered(20 * round + 11, 20 * round + 20))
        publishing.run(space, trial.KILLED, nil, { env = { NEAP_FAULT = point .. ":1" } })
      end
      assert.is_truthy(({ [0] = true, [3] = true })[space:neap("run p.lua --data data").status])
      assert.are.equal(numbered(1, 60), publishing.lines(kafka, topic))
      local lines = {}
      for i, letter in ipairs(publishing.letters(space)) do lines[i] = letter.line end
      assert.are.same({ 11, 32, 53 }, lines)
    end)
  end

  it("outlasts a broker that is down for longer than the message timeout", function()
    local SINK = "to(kafka(%q, { config = { ['transaction.timeout.ms'] = 1500 } }))"
    local topics = { killed = kafka:topic(), bare = kafka:topic(), served = kafka:topic() }
    local killed, bare = new_space("input:" .. SINK, topics.killed), new_space("input:" .. SINK, topics.bare)
    local COUNTING = "input:process('counts', function(e, state) state.n = (state.n or 0) + 1; "
      .. "return { n = state.n * %d } end):" .. SINK
    local served = new_space(COUNTING, 1, topics.served)
    local function feed(first, last)
      for _, space in ipairs(spaces) do space:append("in.jsonl", numbered(first, last)) end
    end
    local function await_waiting(server, count)
      server:await("p", "to have a backlog", function(status)
        return status.outboxes[1] and status.outboxes[1].waiting == count and status.outboxes[1].failing == 1
      end)
    end

    feed(1, 300)
    local first, without_data = killed:start "run p.lua --data data --follow", bare:start "run p.lua --follow"
    local server = Server.start(served, { arguments = "p.lua" })
    for _, topic in pairs(topics) do publishing.await_lines(kafka, topic, numbered(1, 300)) end
    kafka:kill()
    feed(301, 1000)
    await_waiting(server, 700)
    assert.matches("cannot connect to Kafka: .*check `brokers`", server:status("p").troubles[1].message)

    -- Reloads and a stop go on meanwhile.
    for version, factor in ipairs { 10, 100 } do
      publishing.script(served, kafka.address, COUNTING:format(factor, topics.served))
      assert.matches("version " .. version + 1, server:must "load p.lua")
    end
    assert.are.equal(0, server:stop().status)
    server = Server.start(served)
    served:append("in.jsonl", numbered(1, 1))
    await_waiting(server, 701)

    publishing.await_log(first, "cannot connect to Kafka")
    first:signal "KILL"
    first:wait()
    local second = killed:start "run p.lua --data data"
    publishing.await_log(second, "cannot connect to Kafka")
    kafka:restart()
    assert.are.equal(0, second.finish().status)
    assert.are.equal(numbered(1, 1000), publishing.lines(kafka, topics.killed))
    publishing.await_lines(kafka, topics.bare, numbered(1, 1000))
    publishing.await_lines(kafka, topics.served, numbered(1, 1000) .. numbered(100100, 100100))

    -- And after the broker has forgotten the idle producer.
    process.sleep(3)
    bare:append("in.jsonl", numbered(1001, 1001))
    publishing.await_lines(kafka, topics.bare, numbered(1, 1001))
    without_data:signal "TERM"
    assert.are.equal(0, without_data.finish().status)
  end)

  it("delivers each result once, in order for its key, through random kills of neap and of the broker", function()
    local middle, last = kafka:topic { partitions = 3 }, kafka:topic { partitions = 3 }
    local first = new_space("input:key_by(function(e) return e.n %% %d end):to(kafka %q)", KEYS, middle)
    local second = new_space ""
    second:script(([[neap.from(neap.kafka(%q, { brokers = %q })):process("sums", function(e, state)
      state.sum = (state.sum or 0) + e.n
      return { n = e.n, sum = state.sum }
    end):to(neap.kafka(%q, { brokers = %q }))]]):format(middle, kafka.address, last, kafka.address))

    local feeder = publishing.feeder(first)
    local function start(space) return space:start("run p.lua --data data --follow --workers " .. math.random(3)) end
    local function kill(child)
      child:signal "KILL"
      local result = child.finish()
      assert(result.status == trial.KILLED, result.err)
    end
    local children = { start(first), start(second) }
    -- Kills fall on work under way only if both have got as far as publishing.
    local function await_output()
      local function total()
        local ends = kafka:ends(last)
        return ends[1] + ends[2] + ends[3]
      end
      local before = total()
      local has_grown, cause = pcall(process.await, "more output", function()
        assert(not children[1]:poll() and not children[2]:poll(), "neap has exited")
        return feeder.run(0.01) or total() > before
      end)
      assert(has_grown, ("%s\nfirst: %s\nsecond: %s"):format(cause, children[1].err(), children[2].err()))
    end

    for round = 1, KILLS do
      if round % 5 == 0 then await_output() end
      if round % (KILLS / BROKER_KILLS) == 10 then
        kafka:kill()
        feeder.run(0.05)
        kafka:restart()
        await_output()
      end
      for i, space in ipairs { first, second } do
        feeder.run(math.random() * 0.12)
        kill(children[i])
        children[i] = start(space)
      end
    end
    for i, space in ipairs { first, second } do
      kill(children[i])
      publishing.run(space, 0)
    end

    for topic, has_sums in pairs { [middle] = false, [last] = true } do
      local records, latest, sums = kafka:consume(topic), {}, {}
      for _, record in ipairs(records) do
        local event, key = cjson.decode(record.value), tonumber(record.key)
        local expected = latest[key] and latest[key] + KEYS or (key - 1) % KEYS + 1
        latest[key], sums[key] = expected, (sums[key] or 0) + expected
        assert(event.n == expected and (not has_sums or event.sum == sums[key]),
          ("%s has %s where %d should be"):format(topic, record.value, expected))
      end
      assert.are.equal(feeder.count, #records)
    end
  end)
end)
