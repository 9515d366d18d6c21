-- What a finite run makes of a topic's records.
local cjson = require "cjson"
local new_rig = require "tests.support.kafka_source"

local T0 = 1577836800000

describe("the Kafka source", function()
  local rig = new_rig { setup = setup, teardown = teardown, before_each = before_each, after_each = after_each }

  local function topic_with(records, options)
    local topic = rig.kafka:topic(options)
    rig.kafka:produce(topic, records)
    return topic
  end

  it("fills meta, and leaves the value as it is", function()
    local headers = { { "hop", "a" }, { "hop", "b" }, { "raw", "\0\255" }, { "none" }, { "empty", "" } }
    local topic = topic_with({
      { partition = 1, value = '{"n": 1.0}' },
      { partition = 1, key = "k", time = T0, value = '{"id":9007199254740993}', headers = headers },
    }, { partitions = 2 })
    rig:script(topic, { name = "in" }, [[:map(function(e, m)
      if not m.key then return e end
      local h = m.headers
      local is_raw = h.raw == "\0\255"
      return { e.id, m.key, m.time, m.source, m.topic, m.partition, m.offset, h.hop, is_raw, h.none, h.empty }
    end)]])
    assert.same({ '{"n": 1.0}', ('[9007199254740993,"k",%d,"in","%s",1,1,"b",true,null,""]'):format(T0, topic) },
      rig:run())
  end)

  it("passes keys and headers on to a topic, whether or not a step looks at them", function()
    local headers = { { "hop", "a" }, { "hop", "b" }, { "raw", "\0\255" }, { "none" } }
    local topic = topic_with {
      { key = "\255a", value = '{"v":1}', headers = headers, time = T0 }, { key = "", value = "" }, { value = "null" },
      { key = "d" },
    }
    local wanted = rig.kafka:consume(topic)
    for _, step in ipairs { "", ":map(function(v) return v end)", ":map(function(v, _) return v end)" } do
      local copy, unkeyed = rig.kafka:topic(), rig.kafka:topic()
      rig.space:script(([[
        local function sink(topic, key) return neap.kafka(topic, { brokers = "%s", format = "bytes", key = key }) end
        neap.from(%s)%s:to(sink("%s", function() return nil end)):to(sink "%s")
      ]]):format(rig.kafka.address, rig:source(topic, { format = "bytes" }), step, unkeyed, copy))
      rig:run()
      assert.same(wanted, rig.kafka:await_records(copy, 4))
      assert.is_nil(rig.kafka:await_records(unkeyed, 4)[1].key)
    end
  end)

  it("tells an empty value, the text null and a tombstone apart", function()
    local topic = topic_with {
      { key = "a", value = '{"v":1}' }, { key = "b", value = "" }, { key = "c", value = "null" },
      { key = "d", value = "x" }, { key = "d" }, { key = "", value = "y" },
    }
    rig:script(topic, { format = "bytes" }, ":to_table('rows'):to_stream()")
    assert.same({ [["{\"v\":1}"]], '""', '"null"', '"x"', "null", '"y"' }, rig:run "--data data")
    local keys = {}
    for line in rig.space:neap("get p rows --data data").out:gmatch "[^\n]+" do
      keys[#keys + 1] = cjson.decode(line).key
    end
    assert.same({ "", "a", "b", "c" }, keys)
  end)

  it("takes each record as one event, however it is laid out", function()
    rig:script(topic_with { "1", "2", '{\n "a": [1,\n 2]\n}', "[1,2]\r\n" })
    assert.same({ "1", "2", '{"a":[1,2]}', "[1,2]" }, rig:run())
  end)

  it("reads rows of CSV, and typed records", function()
    local topic = topic_with { 'a;"x;y"', "b;7\n" }
    rig:script(topic, { format = "csv", columns = { "id", "note" }, delimiter = ";" })
    assert.same({ '{"id":"a","note":"x;y"}', '{"id":"b","note":"7"}' }, rig:run())
    rig.space:script(([[
      local Size = neap.record("Size", { { "bytes", "integer" } })
      function Size.from_bytes(bytes) return Size { bytes = #bytes } end
      neap.from(neap.kafka("%s", { brokers = "%s", type = Size })):to(neap.file "out.jsonl")
    ]]):format(topic_with { "\255\0\n" }, rig.kafka.address))
    assert.same({ '{"bytes":3}' }, rig:run())
  end)

  it("makes a dead letter of a record that it cannot decode", function()
    local topic = topic_with { "1", { key = "k", value = "{oops" }, "", { key = ("k"):rep(65537), value = "2" }, "3" }
    rig:script(topic)
    rig:fail("--data data", 3)
    assert.same({ "1", "3" }, rig:lines())
    local letters = rig.space:neap("dead list p --data data").out
    assert.matches(('"%s/0","offset":1,'):format(topic), letters, 1, true)
    assert.matches("the key has 65537 bytes", letters)
    assert.equal(3, select(2, letters:gsub("\n", "")))
  end)

  for format, case in pairs {
    json = { keys = { '"caf\\u00e9"', "12", '["a",1]', "null", "nope" }, read = { "café", "12", '["a",1]', "-" } },
    int32 = { keys = { "\0\0\1\0", "\255\255\255\254", "12345" }, read = { "256", "-2" } },
    int64 = { keys = { "\127\255\255\255\255\255\255\255", "1234" }, read = { "9223372036854775807" } },
  } do
    it("reads keys as " .. format, function()
      local records = {}
      for i, key in ipairs(case.keys) do records[i] = { key = key, value = "0" } end
      rig:script(topic_with(records), { key_format = format }, ":map(function(_, m) return m.key or '-' end)")
      assert.matches("the key", rig:fail("", 3))
      assert.same(case.read, cjson.decode("[" .. table.concat(rig:lines(), ",") .. "]"))
    end)
  end

  it("reads compressed records, and one that is larger than a fetch", function()
    local topic, large = rig.kafka:topic { config = { ["max.message.bytes"] = 8e6 } }, '"' .. ("x"):rep(6e6) .. '"'
    for i, kind in ipairs { "gzip", "snappy", "lz4", "zstd" } do
      rig.kafka:produce(topic, { tostring(i) }, { config = { ["compression.type"] = kind } })
    end
    rig.kafka:produce(topic, { large, "5" })
    rig:script(topic, { config = { ["message.max.bytes"] = 8e6 } }) -- as a sink with the same `config` needs
    assert.is_true(table.concat(rig:run(), " ") == "1 2 3 4 " .. large .. " 5")
  end)

  it("reads lists and patterns, and each topic once", function()
    local stem = rig.kafka:name()
    for _, name in ipairs { "a", "b", "c" } do topic_with({ '"' .. name .. '"' }, { name = stem .. "." .. name }) end
    rig:script { stem .. ".a", stem .. ".c", stem .. ".a" }
    rig:run()
    assert.same({ '"a"', '"c"' }, rig:sorted_lines())
    rig:script { "^" .. stem .. "\\.[ab]$", stem .. ".a" }
    rig:run()
    assert.same({ '"a"', '"b"' }, rig:sorted_lines())
    rig:script("^" .. stem .. "-nothing")
    assert.same({}, rig:run())
  end)

  it("reads only what is committed, and ends before an open transaction", function()
    local topic = topic_with { "1" }
    rig.kafka:produce(topic, { "2" }, { transaction = "commit" })
    rig.kafka:produce(topic, { '"aborted"' }, { transaction = "abort" })
    rig.kafka:produce(topic, { "3" }, { transaction = "open" })
    rig.kafka:produce(topic, { "4" })
    rig:script(topic)
    assert.same({ "1", "2" }, rig:run "--data data")
    rig.kafka:end_transaction "commit"
    assert.equal(4, #rig.kafka:await_records(topic, 4))
    assert.same({ "1", "2", "3", "4" }, rig:run "--data data")
    rig:script(topic, { group = false, config = { ["isolation.level"] = "read_uncommitted" } })
    assert.same({ "1", "2", '"aborted"', "3", "4" }, rig:run())
  end)

  it("starts and stops at an offset, a time or the end, and after `limit`", function()
    local records = {}
    for i = 0, 4 do records[i + 1] = { value = tostring(i), time = T0 + i * 1000 } end
    local topic = topic_with(records)
    for _, case in ipairs {
      { { start = 3 }, "3 4" }, { { start = 99 }, "" }, { { start = "latest" }, "" },
      { { start = T0 + 1500 }, "2 3 4" }, { { start = "2020-01-01T00:00:04Z" }, "4" }, { { start = T0 + 9000 }, "" },
      { { stop = 2 }, "0 1" }, { { start = 1, stop = "2020-01-01T00:00:03Z" }, "1 2" }, { { limit = 3 }, "0 1 2" },
      { { stop = 2 }, "0 1", "--follow" }, { { stop = "latest" }, "0 1 2 3 4", "--follow" },
      { { stop = T0 + 9000 }, "0 1 2 3 4", "--follow" }, { { limit = 1 }, "0", "--follow" },
    } do
      rig:script(topic, case[1])
      assert.equal(case[2], table.concat(rig:run(case[3]), " "), cjson.encode(case))
    end
  end)

  it("reads the sources of a finite run one after another", function()
    rig.space:write("last.jsonl", "3\n")
    rig.space:script(("neap.from(%s):merge(neap.from(%s), neap.from(neap.file 'last.jsonl')):to(neap.file 'out.jsonl')")
      :format(rig:source(topic_with { "1" }), rig:source(topic_with { "2" })))
    assert.same({ "1", "2", "3" }, rig:run "--data data")
  end)

  it("keeps time for each partition, so that one which is read later is not late", function()
    local records = {}
    for partition = 0, 2 do
      for second = 0, 29 do
        records[#records + 1] = { partition = partition, time = T0 + second * 1000, value = "1" }
      end
    end
    rig:script(topic_with(records, { partitions = 3 }), nil,
      ":window { size = '10s', grace = '0s' }:reduce('n', { seed = 0, add = function(n) return n + 1 end })")
    assert.same({ "30", "30", "30" }, rig:run())
  end)

  for _, case in ipairs {
    { '"t"', "", "it needs `brokers`" },
    { '"a b"', "brokers = B", "cannot be a topic" },
    { '"orders-*"', "brokers = B", "a pattern starts with ^" },
    { '"^(a"', "brokers = B", 'the pattern "^(a"' },
    { '"t"', "brokers = 'me:hunter22@' .. B", "cannot hold credentials" },
    { '"t"', "brokers = B, start = 'newest'", '`start` cannot be "newest"' },
    { '"t"', "brokers = B, key_format = 'avro'", "choose from bytes, json" },
    { '"t"', "brokers = B, columns = { 'a' }", "need format" },
    { '"t"', "brokers = B, config = { ['fetch.bytes'] = 1 }", 'No such configuration property: "fetch.bytes"' },
    { '"t"', "brokers = B, config = { ['group.id'] = 'g' }", "use the option `group`" },
    { '"t"', "brokers = B, config = { ['enable.auto.commit'] = true }", "neap stores positions" },
    { '"t"', "brokers = B, config = { ['sasl.password'] = 'hunter22', debug = 'hunter22' }", '"[secret]"' },
  } do
    it("refuses at load: " .. case[3], function()
      rig.space:script(("local B = '%s'; neap.from(neap.kafka(%s, { %s })):to(neap.stdout())")
        :format(rig.kafka.address, case[1], case[2]))
      local log = rig:fail("", 2)
      assert.matches(case[3], log, 1, true)
      assert.matches("p.lua:1", log, 1, true)
      assert.is_nil(log:find "hunter22")
    end)
  end
end)
