-- A remote sink that cannot deliver. Here that is a Kafka sink whose topic does not exist yet;
-- tests/faults/kafka_sink_spec.lua takes the broker away.
local Kafka = require "tests.support.kafka"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("an outbox", function()
  local kafka, space, topic

  setup(function() kafka = Kafka.shared() end)
  teardown(function() kafka:close() end)
  before_each(function() space, topic = Workspace.new(), kafka:name() end)
  after_each(function() space:close() end)

  local function script(body, ...) publishing.script(space, kafka.address, body:format(...)) end

  local function await_outbox(server, what, accept)
    return server:await("p", what, function(status) return status.outboxes[1] and accept(status.outboxes[1]) end)
  end

  local function await_waiting(server, count)
    return await_outbox(server, "to have a backlog", function(box) return box.waiting == count and box.failing == 1 end)
  end

  it("holds up no other sink and no stop, shows its backlog, and keeps it for the next run", function()
    local other = kafka:topic()
    script("input:to(kafka(%q, { name = 'out' })):to(kafka %q):to(neap.file 'all.jsonl')", topic, other)
    space:write("in.jsonl", numbered(1, 3))
    local server = Server.start(space, { arguments = "p.lua" })
    await_waiting(server, 3)
    space:append("in.jsonl", numbered(4, 5))
    assert.matches("does not exist", await_waiting(server, 5).troubles[1].message)
    publishing.await_lines(kafka, other, numbered(1, 5))
    assert.are.equal(numbered(1, 5), space:read "all.jsonl")
    assert.matches("\nSINK +STATE +DELIVERED +WAITING +BYTES\nout +failing +0 +5 +%d+\n", server:must "status p")
    local samples = server:metrics()
    assert.are.equal(5, samples['neap_outbox_events{pipeline="p",sink="out"}'])
    assert.are.equal(1, samples['neap_outbox_failing{pipeline="p",sink="out"}'])
    local stopped = server:stop()
    assert.are.equal(0, stopped.status)
    assert.matches("out: its outbox keeps 5 undelivered events", stopped.err)

    server = Server.start(space)
    await_waiting(server, 5)
    kafka:topic { name = topic }
    local status = await_outbox(server, "to deliver", function(box) return box.delivered == 5 and box.failing == 0 end)
    assert.are.same({ 0, 0 }, { status.outboxes[1].waiting, status.outboxes[1].waiting_bytes })
    assert.are.equal(numbered(1, 5), publishing.lines(kafka, topic))
  end)

  it("makes the sources wait at its `buffer`, and lets them go on", function()
    local count = 100000
    script("input:to(kafka(%q, { buffer = '100kB' }))", topic)
    space:write("in.jsonl", numbered(1, count))
    local server = Server.start(space, { arguments = "p.lua --workers 1" })
    local status = await_outbox(server, "to be full", function(box) return box.full == 1 and box.failing == 1 end)
    assert.is_true(status.events_in < count / 2)
    server:must "load p.lua"
    kafka:topic { name = topic }
    await_outbox(server, "to deliver", function(box) return box.delivered == count end)
    assert.is_true(numbered(1, count) == publishing.lines(kafka, topic))
  end)

  for _, arguments in ipairs { "", "--data data" } do
    it("keeps a large backlog on disk, and the run waits for it: run " .. arguments, function()
      -- The first event makes more than a checkpoint holds in memory, and the rest more than an outbox does.
      space:write("in.jsonl", "45\n" .. ("1\n"):rep(45) .. "0\n")
      script([[local texts = input:flat_map(function(count, meta)
        for i = 1, count do neap.emit(("%%d.%%d "):format(meta.line, i) .. ("x"):rep(400000)) end
      end)
      texts:to(kafka(%q, { format = "bytes", config = { ["compression.type"] = "zstd" } }))
      texts:map(function(text) return text:match "^46" end):to(neap.file "last.txt")]], topic)
      local child = space:start("run p.lua " .. arguments)
      process.await("the last event", function() return (space:read "last.txt" or "") ~= "" end)
      kafka:topic { name = topic }
      assert.are.equal(0, child.finish().status)
      local found = kafka:consume(topic)
      assert.are.equal(90, #found)
      for i, record in ipairs(found) do
        local label = i <= 45 and "1." .. i or i - 44 .. ".1"
        assert.is_true(record.value == label .. " " .. ("x"):rep(400000))
      end
    end)
  end

  it("needs --force for a reload that leaves undelivered events, which still wait for their sink", function()
    space:write("in.jsonl", numbered(1, 3))
    script("input:to(kafka(%q, { name = 'out' }))", topic)
    local server = Server.start(space, { arguments = "p.lua" })
    await_waiting(server, 3)
    script "input:to(neap.null())"
    local refused = server:neap "load p.lua"
    assert.are.equal(1, refused.status)
    assert.matches('would leave the undelivered events of "out" unused; if that is meant, add %-%-force', refused.err)
    server:must "load p.lua --force"
    local mended = kafka:topic()
    script("input:to(kafka(%q, { name = 'out' }))", mended)
    server:must "load p.lua"
    publishing.await_lines(kafka, mended, numbered(1, 3))
    script "input:to(neap.null())"
    server:must "load p.lua"
  end)

  it("is named by a run whose script no longer has its sink", function()
    space:write("in.jsonl", numbered(1, 3))
    script("input:to(kafka(%q, { name = 'out' }))", topic)
    local child = space:start "run p.lua --data data"
    publishing.await_log(child, "does not exist")
    child:signal "TERM"
    assert.are.equal(0, child.finish().status)
    script "input:to(neap.null())"
    assert.matches('undelivered events wait for the sink "out"', publishing.run(space, 0))
  end)

  it("goes with its pipeline's purge", function()
    space:write("in.jsonl", numbered(1, 3))
    script("input:to(kafka %q)", topic)
    local server = Server.start(space, { arguments = "p.lua" })
    await_waiting(server, 3)
    server:must "remove p --purge"
    kafka:topic { name = topic }
    server:must "load p.lua"
    await_outbox(server, "to deliver", function(box) return box.delivered > 0 and box.waiting == 0 end)
    assert.are.equal(numbered(1, 3), publishing.lines(kafka, topic))
  end)

  it("keeps its connection over reloads, and repeats no event", function()
    kafka:topic { name = topic }
    local sink = ("kafka(%q, { config = { debug = 'eos' } })"):format(topic)
    local server = Server.start(space)
    for version, steps in ipairs { "", ":map(function(e) return e end)", ":to(neap.null())" } do
      space:append("in.jsonl", numbered(version, version))
      script("input%s:to(%s)", steps, sink)
      server:must "load p.lua"
      publishing.await_lines(kafka, topic, numbered(1, version))
    end
    assert.are.equal(1, select(2, server:log():gsub("Acquired PID", "")))
  end)

  it("takes a replay under a server, and fails for good after too many refusals in a row", function()
    space:write("in.jsonl", numbered(1, 2))
    script("neap.pipeline { max_failures = 3 }; input:to(kafka(function(e) return e.n < 3 and %q or %q end))",
      topic, kafka:name())
    local server = Server.start(space, { arguments = "p.lua" })
    server:await("p", "to have dead letters", function(status) return status.dead_letters == 2 end)
    kafka:topic { name = topic }
    server:must "dead replay p"
    publishing.await_lines(kafka, topic, numbered(1, 2))
    space:append("in.jsonl", numbered(3, 9))
    local status = server:await_state("p", "failed")
    assert.matches("stopped after 3 failures in a row", status.last_error)
    assert.are.same({ 0, 2 }, { status.restarts, #publishing.letters(space) })
  end)
end)
