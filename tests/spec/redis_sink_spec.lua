local publishing = require "tests.support.publishing"
local Redis = require "tests.support.redis"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("neap.redis as a sink", function()
  local redis, space

  setup(function() redis = Redis.start() end)
  teardown(function() redis:close() end)
  before_each(function()
    space = Workspace.new()
    redis:call "FLUSHALL"
  end)
  after_each(function() space:close() end)

  local function run(input, body, status)
    space:write("in.jsonl", input)
    redis:script(space, body)
    return publishing.run(space, status or 0)
  end

  local function letters()
    local found = {}
    for i, letter in ipairs(publishing.letters(space)) do found[i] = letter.line .. ": " .. letter.message end
    return found
  end

  local function entries(stream)
    local found = {}
    for i, entry in ipairs(redis:call("XRANGE", stream, "-", "+")) do found[i] = entry[2] end
    return found
  end

  it("sets each key to its event, unchanged, and resumes", function()
    local event = '{"id":7816196644092205130,"w":7.0,"p":[]}'
    run(event .. "\n", "input():to(redis { key = function(e) return 'u:' .. e.id end })")
    assert.are.equal(event, redis:call("GET", "u:7816196644092205130"))
    redis:call "FLUSHALL"
    space:append("in.jsonl", '{"id":2}\n')
    publishing.run(space, 0)
    assert.are.same({ "u:2" }, redis:call("KEYS", "*"))
    assert.matches("#set: at least once", space:neap("check p.lua").out, 1, true)
  end)

  it("writes a string as it is and all else as JSON, unless a format is given", function()
    run('{"k":"text","v":"a \\"b\\""}\n{"k":"number","v":3}\n{"k":"list","v":[1]}\n{"k":"empty","v":""}\n', [[
      local events, function_of = input(), function(name) return function(e) return e[name] end end
      events:to(redis { key = function_of "k", value = function_of "v" })
      events:to(redis { key = function(e) return "json " .. e.k end, value = function_of "v", format = "json" })
      events:to(redis { key = "row", format = "csv" })]])
    assert.are.same({ 'a "b"', "3", "[1]", "", '"a \\"b\\""', "empty," },
      redis:call("MGET", "text", "number", "list", "empty", "json text", "row"))
  end)

  it("keeps line ends, quotes and commands in keys, fields and values as data", function()
    local NASTY = "a b\r\n*1\r\n$8\r\nFLUSHALL\r\n\"'%s\0"
    redis:call("SET", "bystander", "1")
    run("{}\n", ([[local nasty, events = %q, input()
      for _, command in ipairs { "set", "rpush", "hset", "xadd" } do
        local is_plain = command == "set" or command == "rpush"
        events:to(redis { command = command, key = function() return nasty .. command end,
          value = function() return is_plain and nasty .. "\255" or { [nasty] = nasty } end })
      end]]):format(NASTY))
    assert.are.equal(NASTY .. "\255", redis:call("GET", NASTY .. "set"))
    assert.are.same({ NASTY .. "\255" }, redis:call("LRANGE", NASTY .. "rpush", 0, -1))
    assert.are.same({ [NASTY] = NASTY }, redis:hash(NASTY .. "hset"))
    assert.are.same({ { NASTY, NASTY } }, entries(NASTY .. "xadd"))
    assert.are.equal(5, redis:call "DBSIZE")
  end)

  it("makes fields of members, and removes those that are null", function()
    run('{"a":"x","b":1.50,"c":{"d":[true]},"e":2}\n{"e":null,"f":false}\n{}\n"text"\n',
      "input():to(redis { command = 'hset', key = 'h' })", 3)
    assert.are.same({ a = "x", b = "1.50", c = '{"d":[true]}', f = "false" }, redis:hash "h")
    assert.are.same({ "4: hset needs an object, whose members become the fields" }, letters())
  end)

  it("appends to streams, by members or in one field", function()
    run('{"a":"x","b":2,"c":null}\n"text"\n{}\n', [[local events = input()
      events:to(redis { stream = "members" })
      events:to(redis { command = "xadd", key = function() return "whole" end, field = "data" })]])
    assert.are.same({ { "a", "x", "b", "2" }, { "value", "text" }, { "value", "{}" } }, entries "members")
    assert.are.same({ { "data", '{"a":"x","b":2,"c":null}' }, { "data", "text" }, { "data", "{}" } }, entries "whole")
  end)

  it("keeps the order of many events, and trims a stream", function()
    run(numbered(1, 40000), [[local events = input()
      events:to(redis { command = "rpush", key = "list" })
      events:to(redis { key = function(e) return e.n % 3 end, value = function(e) return e.n end })
      events:to(redis { stream = "capped", max_length = 1000 })]])
    assert.is_true(table.concat(redis:call("LRANGE", "list", 0, -1), "\n") .. "\n" == numbered(1, 40000))
    assert.are.same({ "39999", "40000", "39998" }, redis:call("MGET", 0, 1, 2))
    assert.is_near(1050, redis:call("XLEN", "capped"), 50)
  end)

  it("publishes to channels", function()
    local listener = require("tests.support.http").connect(redis.port)
    listener:send "SUBSCRIBE news\r\n"
    listener:hear_more()
    run('"first"\n{"n":2}\n', "input():to(redis { command = 'publish', key = 'news' })")
    while not listener.heard:find("}\r\n", 1, true) do assert(listener:hear_more()) end
    listener:close()
    assert.matches('news\r\n%$5\r\nfirst\r\n.*news\r\n%$7\r\n{"n":2}', listener.heard)
  end)

  for _, command in ipairs { "set", "hset", "rpush", "xadd" } do
    it("gives keys a `ttl`, and deletes by a tombstone, with " .. command, function()
      run('{"k":"a"}\n{"k":"b"}\n{"k":"a","gone":true}\n{"k":"c"}\n{"k":"c","expired":true}\n', ([[input()
        :key_by(function(e) return e.k end):map(function(e) return e.gone and neap.tombstone or e end)
        :to(redis { command = %q, ttl = "1h", value = function(e) return e.expired and neap.tombstone or e end })]]
      ):format(command))
      assert.are.same({ "b" }, redis:call("KEYS", "*"))
      assert.is_near(3000, redis:call("TTL", "b"), 600)
    end)
  end

  it("takes the key that a source's record has", function()
    run('{"k":"a"}\n', [[input():key_by(function(e) return e.k end):to(neap.queue "q")]])
    redis:script(space, "neap.from(neap.queue 'q'):to(redis())")
    publishing.run(space, 0)
    assert.are.equal('{"k":"a"}', redis:call("GET", "a"))
  end)

  it("does not let a tombstone delete the one key that it appends to", function()
    run('{"k":1}\n{"k":2}\n', "input():key_by(function(e) return e.k end)"
      .. ":map(function(e) return e.k == 2 and neap.tombstone or e end):to(redis { stream = 's' })", 3)
    assert.are.same({ { "k", "1" } }, entries "s")
    assert.matches("^2: a tombstone would delete all", letters()[1])
  end)

  for _, command in ipairs { "hset", "rpush", "xadd" } do
    it("makes one dead letter of a key of the wrong type, and leaves that key alone, with " .. command, function()
      redis:call("SET", "2", "theirs")
      run(numbered(1, 3), ("input():to(redis { command = %q, ttl = '1h', key = function(e) return e.n end })")
        :format(command), 3)
      assert.are.same({ "2: Redis says: WRONGTYPE Operation against a key holding the wrong kind of value" }, letters())
      assert.are.same({ 3, -1 }, { redis:call "DBSIZE", redis:call("TTL", "2") })
      redis:call("DEL", "2")
      publishing.run(space, 0, "--data data --replay")
      assert.are.same({ 3, {} }, { redis:call "DBSIZE", letters() })
    end)
  end

  it("makes one dead letter of a value that is too large for the server", function()
    redis:call("CONFIG", "SET", "proto-max-bulk-len", "1mb")
    finally(function() redis:call("CONFIG", "SET", "proto-max-bulk-len", "512mb") end)
    run(('"a"\n"%s"\n"c"\n'):format(("x"):rep(5e6)), "input():to(redis { command = 'rpush', key = 'list' })", 3)
    assert.are.same({ "a", "c" }, redis:call("LRANGE", "list", 0, -1))
    assert.are.same({ "2: Redis says: ERR Protocol error: invalid bulk length" }, letters())
  end)

  it("fails an event with no key or no value in the script, where a replay can mend it", function()
    run('{"v":1}\n{"k":1}\n',
      "input():to(redis { key = function(e) return e.k end, value = function(e) return e.v end })", 3)
    assert.are.same({ "1: `key` returned nil", "2: `value` returned nil; neap.tombstone would delete the key" },
      letters())
    redis:script(space, "input():to(redis())")
    assert.matches("the event has no key; give the sink a `key`", space:neap("run p.lua").err, 1, true)
  end)

  for options, message in pairs {
    ["{ command = 'sadd' }"] = "choose from set, hset, rpush, xadd, publish",
    ["{ command = 'publish', ttl = '1s' }"] = "`ttl` is for keys",
    ["{ ttl = '0s' }"] = "`ttl` must be more than 0",
    ["{ stream = 's', key = 'k' }"] = "give one or the other",
    ["{ field = 'f' }"] = '`field` needs command = "xadd"',
    ["{ ca_file = 'ca.pem' }"] = "`ca_file` needs rediss://",
  } do
    it("refuses " .. options, function()
      redis:script(space, ("input():to(redis %s)"):format(options))
      assert.matches(message, space:neap("check p.lua").err, 1, true)
    end)
  end
end)
