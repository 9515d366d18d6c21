-- Where the Kafka source starts, what it stores, and what it tells its group.
local new_rig = require "tests.support.kafka_source"
local process = require "tests.support.process"
local Server = require "tests.support.server"

local T0 = 1577836800000

describe("the positions of the Kafka source", function()
  local rig = new_rig { setup = setup, teardown = teardown, before_each = before_each, after_each = after_each }
  local kafka, topic

  before_each(function()
    kafka = rig.kafka
    topic = kafka:topic()
    kafka:produce(topic, { { value = "1", time = T0 }, { value = "2", time = T0 + 1000 }, "3" })
  end)

  it("are stored with --data, and mirrored to the group, markers included", function()
    rig:script(topic, { limit = 2 })
    assert.same({ "1", "2" }, rig:run "--data data")
    assert.same({ 2 }, kafka:offsets(rig.group, topic))
    assert.same({}, kafka:members(rig.group))
    kafka:produce(topic, { "4" }, { transaction = "commit" })
    kafka:await_records(topic, 4)
    rig:script(topic)
    assert.same({ "1", "2", "3", "4" }, rig:run "--data data")
    assert.same({ 5 }, kafka:offsets(rig.group, topic))
  end)

  it("reach no group without --data", function()
    rig:script(topic)
    for _ = 1, 2 do assert.same({ "1", "2", "3" }, rig:run()) end
    assert.same({ -1 }, kafka:offsets(rig.group, topic))
  end)

  it("come from the store, else from the group, else from `start`", function()
    kafka:set_offsets(rig.group, topic, { 1 })
    rig:script(topic, { start = "latest", limit = 1 })
    assert.same({ "2" }, rig:run "--data data")
    kafka:set_offsets(rig.group, topic, { 0 })
    assert.same({ "2", "3" }, rig:run "--data data")
  end)

  it("go to a group named after the pipeline, which a run without --data ignores", function()
    rig:script(topic, { group = false })
    rig.space:shell(("cp p.lua %s.lua"):format(rig.group))
    assert.equal(0, rig.space:neap(("run %s.lua --data data"):format(rig.group)).status)
    assert.same({ 3 }, kafka:offsets(rig.group, topic))
    assert.equal(0, rig.space:neap(("run %s.lua"):format(rig.group)).status)
    assert.same({ "1", "2", "3" }, rig:lines())
  end)

  it("do not come from the group for a table, which would lack its older rows", function()
    kafka:set_offsets(rig.group, topic, { 2 })
    rig:script(topic, nil, ":key_by(function(n) return n end):to_table('rows'):to_stream()")
    assert.same({ "1", "2", "3" }, rig:run "--data data")
  end)

  it("fix `latest` once, and take all of a partition that comes later", function()
    rig:script(topic, { start = "latest" })
    assert.same({}, rig:run "--data data")
    kafka:grow(topic, 2)
    kafka:produce(topic, { { partition = 0, value = "4" }, { partition = 1, value = "5" } })
    rig:run "--data data"
    assert.same({ "4", "5" }, rig:sorted_lines())
  end)

  it("remember that a partition is silent, so that it holds no window back from run to run", function()
    kafka:grow(topic, 2)
    rig:script(topic, { idle = "1ms" },
      ":window { size = '1s', grace = '0s' }:reduce('n', { seed = 0, add = function(n) return n + 1 end })")
    rig:run "--data data"
    kafka:produce(topic, { { partition = 0, value = "4" } })
    assert.same({ "1", "1" }, { unpack(rig:run "--data data", 1, 2) })
  end)

  it("stop the pipeline once they have expired, until it is reset", function()
    rig:script(topic, { limit = 1 })
    rig:run "--data data"
    kafka:trim(topic, 0, 2)
    rig:script(topic)
    local log = rig:fail "--data data"
    assert.matches(("the position 1 of %s/0 has expired: the records before 2 have been"):format(topic), log, 1, true)
    assert.matches("neap reset", log)
    assert.same({ "1" }, rig:lines())
    local server = Server.start(rig.space)
    server:neap "load p.lua"
    server:await("p", "to fail", function() return server:log():find "has expired" end)
    server:must "pause p"
    server:must "reset p --to earliest"
    server:must "resume p"
    assert.same({ "1", "3" }, rig:await_lines(2))
  end)

  it("stop it too if they are the group's, or the topic was made anew", function()
    rig:script(topic)
    rig:run "--data data"
    kafka:delete(topic)
    kafka:topic { name = topic }
    kafka:produce(topic, { "9", "9" })
    assert.matches("the partition ends at 2", rig:fail "--data data")
    kafka:set_offsets(rig.group, topic, { 0 })
    kafka:trim(topic, 0, 1)
    assert.matches(('in the group "%s": the position 0'):format(rig.group), rig:fail(), 1, true)
  end)

  it("stop it if they expire while it reads", function()
    kafka:produce(topic, { '"' .. ("x"):rep(1000) .. '"' }, { rounds = 30000 })
    rig.space:script(("neap.from(%s):to(neap.stdout())"):format(rig:source(topic)))
    rig.space:shell "mkfifo pipe"
    local run = rig.space:start "run p.lua >pipe"
    local pipe = assert(io.open(rig.space:path "pipe"))
    assert.equal("1", pipe:read "*l")
    kafka:trim(topic, 0, 30000)
    pipe:read "*a"
    pipe:close()
    assert.equal(1, run:wait())
    assert.matches("has expired: the partition no longer has that offset", run.err())
  end)

  it("move with `neap reset`, and the group follows", function()
    rig:script(topic)
    local server = Server.start(rig.space)
    server:must "load p.lua"
    rig:await_lines(3)
    local function reset(to, offset)
      server:must "pause p"
      if to == "latest" then kafka:produce(topic, { '"skipped"' }) end
      server:must("reset p --to " .. to)
      server:must "resume p"
      process.await("the group to follow", function() return kafka:offsets(rig.group, topic)[1] == offset end)
    end
    reset("2020-01-01T00:00:01Z", 3)
    assert.same({ "1", "2", "3", "2", "3" }, rig:await_lines(5))
    reset("latest", 4)
    kafka:produce(topic, { "4" })
    assert.same({ "1", "2", "3", "2", "3", "4" }, rig:await_lines(6))
  end)

  it("belong to one instance: a second one on the group is refused", function()
    rig:script(topic)
    local first = rig.space:start "run p.lua --data data --follow"
    rig:await_lines(3)
    local function start(name, options)
      rig.space:script(("neap.from(%s):to(neap.stdout())"):format(rig:source(topic, options)), name .. ".lua")
      return rig.space:start(("run %s.lua --data %s --follow"):format(name, name))
    end
    -- The others wait out the same session, and so share this test.
    local taken = kafka:name()
    kafka:join(taken, topic, "consumer")
    local refused = {
      ["has another member.*cluster"] = start "second",
      ['the group "' .. taken:gsub("%-", "%%-")] = start("third", { group = taken }),
      ["no seat: .*Invalid session timeout"] = start("fourth",
        { group = kafka:name(), config = { ["session.timeout.ms"] = 100 } }),
    }
    local contested = { group = kafka:name() }
    local rivals = { start("left", contested), start("right", contested) }
    kafka:produce(topic, { "4", "5" })
    for message, run in pairs(refused) do
      assert.same({ 1, "" }, { run:wait(), run.out() })
      assert.matches(message, run.err())
    end
    process.await("a rival to give up", function() return rivals[1]:poll() or rivals[2]:poll() end)
    assert.equal("1\n2\n3\n4\n5\n", rivals[1].out() .. rivals[2].out())
    kafka:leave()
    first:signal "TERM"
    assert.same({ status = 0, out = "", err = "" }, first.finish())
    assert.same({ "1", "2", "3", "4", "5" }, rig:lines())
  end)
end)
