local Kafka = require "tests.support.kafka"
local publishing = require "tests.support.publishing"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("neap.kafka as a sink", function()
  local kafka, space

  setup(function() kafka = Kafka.shared() end)
  teardown(function() kafka:close() end)
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function script(body, ...) publishing.script(space, kafka.address, body:format(...)) end
  local function run(...) return publishing.run(space, ...) end
  local function lines(topic) return publishing.lines(kafka, topic) end

  it("has published all when a run ends, with or without a data directory, and resumes", function()
    local topic = kafka:topic()
    script("input:to(kafka %q)", topic)
    space:write("in.jsonl", numbered(1, 3))
    run(0, "")
    run(0)
    space:append("in.jsonl", numbered(4, 5))
    run(0)
    run(0)
    assert.are.equal(numbered(1, 3) .. numbered(1, 5), lines(topic))
    assert.matches(topic .. ": exactly once", space:neap("check p.lua").out, 1, true)
  end)

  -- A transaction over many partitions takes the broker longest to show.
  it("ends a run only once readers can see its last transaction", function()
    local topic = kafka:topic { partitions = 60 }
    script("input:key_by(function(e) return e.n end):to(kafka %q)", topic)
    space:write("in.jsonl", numbered(1, 300))
    local reader = "neap.from(neap.kafka(%q, { brokers = %q })):to(neap.stdout())"
    space:script(reader:format(topic, kafka.address), "q.lua")
    for round = 1, 4 do
      local seen = space:shell(("%s run p.lua && %s run q.lua | wc -l"):format(Workspace.binary, Workspace.binary))
      assert.are.equal(300 * round, tonumber(seen))
    end
  end)

  it("puts keys in the partitions that the Java client picks", function()
    local topic, twin = kafka:topic { partitions = 6 }, kafka:topic { partitions = 6 }
    local records, input = {}, {}
    for i, key in ipairs { "pump-1", "pump-2", "pump-3", "pump-4", "", "\195\169", "7", "a much longer key" } do
      records[i], input[i] = { key = key, value = "1" }, ('{"id":"%s"}\n'):format(key)
    end
    kafka:produce(twin, records)
    space:write("in.jsonl", table.concat(input))
    script("input:key_by(function(e) return e.id end):to(kafka %q)", topic)
    run(0)
    local function places(name)
      local found = {}
      for _, record in ipairs(kafka:consume(name)) do found[record.key] = record.partition end
      return found
    end
    assert.are.same(places(twin), places(topic))
  end)

  it("takes key and headers from functions, and the time from the event", function()
    local topic = kafka:topic()
    space:write("in.jsonl", '{"id":7816196644092205130,"at":1650467040000}\n{"at":1650467040001,"list":true}\n')
    script([[input:timestamp(function(e) return e.at end):to(kafka(%q, {
      key = function(e) return e.id end,
      headers = function(e, meta)
        if e.list then return { { "hop", "a" }, { "hop", "b" }, { "raw", "\0\255" }, { "bare" }, { "empty", "" } } end
        return { line = meta.line, by = "neap", none = neap.null }
      end,
    }))]], topic)
    run(0)
    local first, second = unpack(kafka:consume(topic))
    assert.are.same({ "7816196644092205130", 1650467040000 }, { first.key, first.time })
    assert.are.same({ { "by", "neap" }, { "line", "1" }, { "none" } }, first.headers)
    assert.are.same({ nil, 1650467040001 }, { second.key, second.time })
    assert.are.same({ { "hop", "a" }, { "hop", "b" }, { "raw", "\0\255" }, { "bare" }, { "empty", "" } },
      second.headers)
  end)

  it("keeps an empty value, the text null and a tombstone apart", function()
    local topic = kafka:topic()
    space:write("in.jsonl", '{"v":"{\\"v\\":1}"}\n{"v":""}\n{"v":"null"}\n{}\n')
    script("input:key_by(function() return 'k' end):map(function(e) return e.v or neap.tombstone end)"
      .. ":to(kafka(%q, { format = 'bytes' }))", topic)
    run(0)
    local found = kafka:consume(topic)
    assert.are.equal(4, #found)
    assert.are.same({ '{"v":1}', "", "null" }, { found[1].value, found[2].value, found[3].value, found[4].value })
    assert.are.equal("k", found[4].key)
  end)

  it("copies a topic's values, keys, times and headers as they are", function()
    local from, to = kafka:topic(), kafka:topic()
    kafka:produce(from, {
      { key = "a", value = '{"v":1}', headers = { { "hop", "a" }, { "hop", "b" }, { "raw", "\0\255" }, { "bare" } } },
      { key = "\255", value = "", time = 1650467040000 }, { key = "", value = "null" },
      { key = "a" }, { value = "x\n" },
    })
    space:script(("local cluster = { brokers = %q, format = 'bytes' }; "
      .. "neap.from(neap.kafka(%q, cluster)):to(neap.kafka(%q, cluster))"):format(kafka.address, from, to))
    run(0, "")
    assert.are.same(kafka:consume(from), kafka:consume(to))
  end)

  it("writes rows of CSV", function()
    local topic = kafka:topic()
    space:write("in.jsonl", '{"a":1,"b":"x;y"}\n')
    script("input:to(kafka(%q, { format = 'csv', columns = { 'b', 'a' }, delimiter = ';' }))", topic)
    run(0)
    assert.are.equal('"x;y";1\n', lines(topic))
  end)

  it("chooses a topic for each event, and makes dead letters of those with none", function()
    local odd, even, later = kafka:topic(), kafka:topic(), kafka:name()
    space:write("in.jsonl", numbered(1, 6))
    script("input:to(kafka(function(e) return ({ %q, %q, %q, 'a b' })[e.n] or e.n %% 2 == 1 and %q or %q end))",
      odd, even, later, odd, even)
    run(3)
    assert.are.equal(numbered(1, 1) .. numbered(5, 5), lines(odd))
    assert.are.equal(numbered(2, 2) .. numbered(6, 6), lines(even))
    local misnamed, missing = unpack(publishing.letters(space))
    assert.matches('"a b" cannot be a topic', misnamed.message)
    assert.matches("does not exist", missing.message)
    assert.are.equal(later, missing.target)
    kafka:topic { name = later }
    run(3, "--data data --replay")
    assert.are.equal(numbered(3, 3), lines(later))
  end)

  it("makes one dead letter of a record that is too large, and replays it to that sink alone", function()
    local topic = kafka:topic { config = { ["max.message.bytes"] = "1000000" } }
    local large = ('{"text":"%s"}\n'):format(("x"):rep(2000000))
    space:write("in.jsonl", numbered(1, 1) .. large .. numbered(3, 3))
    script("input:to(neap.file 'all.jsonl')\n:to(kafka(%q, { name = 'out',"
      .. " key = function(_, meta) return meta.line end, headers = function() return { a = 'b' } end }))", topic)
    assert.matches("1 dead letter;", run(3))
    assert.are.equal(numbered(1, 1) .. numbered(3, 3), lines(topic))
    local letters = publishing.letters(space)
    local letter = letters[1]
    assert.are.same({ 1, "out", "out", "in.jsonl", 2, 8, "2", "p.lua", 2 }, { #letters, letter.sink, letter.step,
      letter.file, letter.line, letter.offset, letter.key, letter.script, letter.script_line })
    assert.matches("max.message.bytes", letter.message, 1, true)
    assert.is_true(letter.bytes .. "\n" == large)

    run(3, "--data data --replay")
    assert.are.same({ 2, 2 }, { publishing.letters(space)[1].id, publishing.letters(space)[1].line })
    kafka:configure(topic, { ["max.message.bytes"] = "3000000" })
    run(0, "--data data --replay")
    assert.are.same({}, publishing.letters(space))
    local found = kafka:consume(topic)
    assert.are.same({ 3, "2", { { "a", "b" } } }, { #found, found[3].key, found[3].headers })
    assert.is_true(found[3].value .. "\n" == large)
    assert.is_true(space:read "all.jsonl" == space:read "in.jsonl")
  end)

  it("sends smaller batches to a topic with a small limit", function()
    local topic = kafka:topic { config = { ["max.message.bytes"] = "5000" } }
    space:write("in.jsonl", numbered(1, 1500) .. ('"%s"\n'):format(("x"):rep(6000)) .. numbered(1501, 3000))
    script("input:to(kafka %q)", topic)
    assert.matches("dead letter: in.jsonl:1501: kafka:[^\n]*p.lua:1: Kafka refuses this record of 6002 bytes",
      run(3, ""))
    assert.is_true(numbered(1, 3000) == lines(topic))
  end)

  it("finds the records for which the broker refuses a batch", function()
    local topic = kafka:topic { config = { ["cleanup.policy"] = "compact" } }
    space:write("in.jsonl", numbered(1, 200))
    script("input:timestamp(function(e, meta) return e.n == 9 and -5 or meta.time + (e.n == 150 and 7200000 or 0) end,"
      .. " { unit = 'ms' }):to(kafka(%q, { key = function(e) return e.n ~= 70 and e.n or nil end }))", topic)
    run(3)
    assert.are.equal(numbered(1, 8) .. numbered(10, 69) .. numbered(71, 149) .. numbered(151, 200), lines(topic))
    local said = {}
    for _, letter in ipairs(publishing.letters(space)) do said[#said + 1] = letter.line .. " " .. letter.message end
    assert.matches("^9 its time is before 1970[^\n]*\n70 [^\n]*needs a key\n150 [^\n]*timestamp[^\n]*$",
      table.concat(said, "\n"))
  end)

  it("stops at a refusal with on_error = 'stop', and goes on from there once it is mended", function()
    local topic = kafka:topic { config = { ["max.message.bytes"] = "1000000" } }
    local input = numbered(1, 2) .. ('"%s"\n'):format(("x"):rep(1100000)) .. numbered(3, 4)
    space:write("in.jsonl", input)
    script("neap.pipeline { on_error = 'stop' }; input:to(kafka %q)", topic)
    assert.matches("Kafka refuses this record", run(1))
    assert.are.equal(numbered(1, 2), lines(topic))
    kafka:configure(topic, { ["max.message.bytes"] = "3000000" })
    run(0)
    assert.is_true(input == lines(topic))
    assert.are.same({}, publishing.letters(space))
  end)

  it("waits for its topic, and says so", function()
    local topic = kafka:name()
    space:write("in.jsonl", numbered(1, 3))
    script("input:to(kafka %q)", topic)
    local child = space:start "run p.lua --data data"
    publishing.await_log(child, ('the topic "%s" does not exist'):format(topic))
    kafka:topic { name = topic }
    assert.are.equal(0, child.finish().status)
    assert.are.equal(numbered(1, 3), lines(topic))
  end)

  it("stops if the topic is ahead of a restored data directory", function()
    local topic = kafka:topic()
    script("input:to(kafka %q)", topic)
    space:write("in.jsonl", numbered(1, 2))
    run(0)
    space:shell "cp -r data backup"
    space:append("in.jsonl", numbered(3, 4))
    run(0)
    space:append("in.jsonl", numbered(5, 9))
    for _ = 1, 2 do
      assert.matches("has 4 events from this outbox, which has sent at most 2", run(1, "--data backup"))
    end
    assert.are.equal(numbered(1, 4), lines(topic))
  end)

  it("repeats nothing after the broker has forgotten its group", function()
    local topic = kafka:topic()
    script("input:to(kafka(%q, { id_prefix = %q }))", topic, topic .. ".")
    space:write("in.jsonl", numbered(1, 2))
    run(0)
    kafka:forget_groups(topic .. ".")
    space:append("in.jsonl", numbered(3, 4))
    assert.not_matches("forgotten", run(0))
    assert.are.equal(numbered(1, 4), lines(topic))
  end)
end)
