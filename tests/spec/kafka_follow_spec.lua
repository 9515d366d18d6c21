-- The Kafka source in a pipeline that keeps running.
local http = require "tests.support.http"
local new_rig = require "tests.support.kafka_source"
local process = require "tests.support.process"
local Server = require "tests.support.server"

local T0 = 1577836800000
local QUICK = { ["topic.metadata.refresh.interval.ms"] = 200 }

describe("a followed topic", function()
  local rig = new_rig { setup = setup, teardown = teardown, before_each = before_each, after_each = after_each }
  local kafka

  before_each(function() kafka = rig.kafka end)

  local function serve()
    local server = Server.start(rig.space)
    server:must "load p.lua"
    return server
  end

  local function await_trouble(server, text)
    return server:await("p", "to show trouble", function(status)
      if not text then return #status.troubles == 0 end
      return status.troubles[1] and status.troubles[1].message:find(text, 1, true)
    end)
  end

  it("gains partitions, and a pattern gains and loses topics", function()
    local stem = kafka:name()
    local first = kafka:topic { name = stem .. ".a" }
    rig:script("^" .. stem .. "\\.", { config = QUICK, start = "latest" })
    local server = serve()
    process.await("its start", function() return kafka:offsets(rig.group, first)[1] == 0 end)
    kafka:grow(first, 2)
    kafka:produce(first, { { partition = 1, value = "1" } })
    rig:await_lines(1)
    local second = kafka:topic { name = stem .. ".b" }
    kafka:produce(second, { "2" })
    rig:await_lines(2)
    kafka:delete(first)
    kafka:produce(second, { "3" })
    assert.same({ "1", "2", "3" }, rig:await_lines(3))
    process.await("the group to know", function() return kafka:offsets(rig.group, second)[1] == 2 end)
    assert.equal(0, await_trouble(server).sources[1].lag)
  end)

  it("is waited for while it is missing, and fails a finite run", function()
    local topic = kafka:name()
    local missing = ('the topic "%s" does not exist'):format(topic)
    rig:script(topic, { start = "latest" })
    assert.matches(missing, rig:fail(), 1, true)
    local server = serve()
    await_trouble(server, missing)
    assert.matches(missing, server:must "status", 1, true)
    assert.matches(missing, server:log(), 1, true)
    kafka:produce(kafka:topic { name = topic }, { "1" })
    assert.same({ "1" }, rig:await_lines(1))
    await_trouble(server)
  end)

  it("shows a wrong address, which ends a finite run", function()
    local address = "127.0.0.1:" .. http.free_port()
    rig.space:script(("neap.from(%s):to(neap.stdout())"):format(rig:source("t", { brokers = address })))
    local finite = rig.space:start "run p.lua"
    local server = serve()
    assert.matches(address, await_trouble(server, "Connection refused; check `brokers`").troubles[1].message, 1, true)
    assert.equal(0, server:stop().status)
    assert.equal(1, finite:wait())
    assert.matches("error: .*cannot connect to Kafka", finite.err())
  end)

  it("goes through reloads with the same connections, and each event once", function()
    local topic, expected = kafka:topic(), {}
    local function version(number)
      rig:script(topic, nil, (":map(function(n) return n + %d * 0 end)"):format(number))
    end
    version(0)
    local server = serve()
    local function sockets()
      local pid = server:await_state("p", "running").pid
      return rig.space:shell(("ls -l /proc/%d/fd | grep -o 'socket:.*' | sort"):format(pid))
    end
    local before, members
    for round = 0, 5 do
      local records = {}
      for i = 1, 2000 do records[i] = tostring(round * 2000 + i) end
      for _, value in ipairs(records) do expected[#expected + 1] = value end
      version(round)
      local load = server:start_command "load p.lua"
      kafka:produce(topic, records)
      assert.equal(0, load:wait())
      if round == 0 then
        process.await("a commit", function() return kafka:offsets(rig.group, topic)[1] == 2000 end)
        before, members = sockets(), kafka:members(rig.group)
      end
    end
    assert.same(expected, rig:await_lines(#expected))
    assert.equal(6, server:status("p").version)
    assert.same({ before, members }, { sockets(), kafka:members(rig.group) })
  end)

  it("has a lag while a transaction is open, and none for its marker", function()
    local topic = kafka:topic()
    kafka:produce(topic, { "1", "2" }, { transaction = "open" })
    rig:script(topic)
    local server = serve()
    server:await("p", "to lag", function(status) return status.sources[1].lag == 2 end)
    assert.same({}, rig:lines())
    kafka:end_transaction "commit"
    process.await("the group to know", function() return kafka:offsets(rig.group, topic)[1] == 3 end)
    assert.same({ { "1", "2" }, 0 }, { rig:lines(), server:status("p").sources[1].lag })
  end)

  it("reads every partition while another consumer joins its group and leaves, and says so", function()
    local topic = kafka:topic { partitions = 2 }
    local function produce(a, b)
      kafka:produce(topic, { { partition = 0, value = a }, { partition = 1, value = b } })
    end
    produce("1", "2")
    rig:script(topic)
    local server = serve()
    rig:await_lines(2)
    kafka:join(rig.group, topic, "classic")
    await_trouble(server, 'another member (client "java-member"')
    produce("3", "4")
    rig:await_lines(4)
    kafka:leave()
    await_trouble(server)
    produce("5", "6")
    process.await("the group to know", function() return table.concat(kafka:offsets(rig.group, topic)) == "33" end)
    assert.same({ "1", "2", "3", "4", "5", "6" }, rig:sorted_lines())
  end)

  it("closes windows once a silent partition is idle", function()
    local topic = kafka:topic { partitions = 2 }
    local records = {}
    for i, second in ipairs { 1, 4, 12 } do records[i] = { partition = 0, time = T0 + second * 1000, value = "1" } end
    kafka:produce(topic, records)
    rig:script(topic, { idle = "500ms" },
      ":window { size = '10s', grace = '1s' }:reduce('n', { seed = 0, add = function(n) return n + 1 end })")
    rig.space:start "run p.lua --follow"
    assert.equal("2", rig:await_lines(1)[1])
  end)

  it("loads a whole table before the stream that joins it, past an emptied partition and a marker", function()
    local rows = kafka:topic { partitions = 3, config = { ["cleanup.policy"] = "compact,delete" } }
    local records = { { partition = 0, key = "gone", value = "0" } }
    for i = 1, 100000 do records[i + 1] = { partition = 1, key = "bin-" .. 100007 - i, value = tostring(i) } end
    kafka:produce(rows, records)
    kafka:trim(rows, 0, 1)
    kafka:produce(rows, { { partition = 2, key = "last", value = "-1" }, { partition = 2, key = "last" } },
      { transaction = "commit" })
    rig.space:write("in.jsonl", '"bin-7"\n"gone"\n"last"\n')
    rig.space:script(([[
      neap.from(neap.file "in.jsonl"):key_by(function(key) return key end)
        :left_join(neap.from(%s):to_table "rows", function(_, row) return row or "none" end):to(neap.file "out.jsonl")
    ]]):format(rig:source(rows)))
    assert.same({ "100000", '"none"', '"none"' }, rig:run())
    rig.space:shell "rm out.jsonl"
    serve()
    assert.same({ "100000", '"none"', '"none"' }, rig:await_lines(3))
  end)

  it("keeps its seat and little memory behind a blocked sink", function()
    local topic = kafka:topic { partitions = 4 }
    -- 2 GB, which compresses about as well as JSON does.
    local noise = {}
    for i = 1, 5000 do noise[i] = string.char(math.random(97, 122)) end
    local record, count = '"' .. table.concat(noise):rep(20) .. '"', 20000
    kafka:produce(topic, { record }, { rounds = count, config = { ["compression.type"] = "lz4" } })
    rig.space:script(("neap.from(%s):to(neap.stdout())"):format(
      rig:source(topic, { config = { ["session.timeout.ms"] = 1500, ["heartbeat.interval.ms"] = 100 } })))
    rig.space:shell "mkfifo pipe"
    local run = rig.space:start "run p.lua --data data --workers 2 >pipe"
    local pipe = assert(io.open(rig.space:path "pipe"))
    assert.equal(record, pipe:read "*l")
    local members = kafka:members(rig.group)
    process.sleep(3)
    assert.same({ 1, members }, { #members, kafka:members(rig.group) })
    for _ = 2, count - 100 do pipe:read(#record + 1) end
    local peak_kb = tonumber(rig.space:read(("/proc/%d/status"):format(run.pid)):match "VmHWM:%s*(%d+)")
    assert.equal(100 * (#record + 1), #pipe:read "*a")
    pipe:close()
    assert.equal(0, run:wait())
    local is_sanitized = rig.space.binary:find "/address/neap$" or rig.space.binary:find "/thread/neap$"
    assert.truthy(peak_kb < 120000 or is_sanitized, peak_kb .. " kB")
  end)
end)
