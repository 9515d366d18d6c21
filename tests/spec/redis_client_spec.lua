local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Redis = require "tests.support.redis"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("neap.redis as a client", function()
  local redis, space

  setup(function() redis = Redis.start() end)
  teardown(function() redis:close() end)
  before_each(function()
    space = Workspace.new()
    redis:call "FLUSHALL"
  end)
  after_each(function() space:close() end)

  local function script(count, body, options, url)
    space:write("in.jsonl", numbered(1, count))
    redis:script(space, ("local db = redis(); input():enrich(function(e) %s end, { %s }):to(neap.file 'out.jsonl')")
      :format(body, options or ""), url)
  end
  local function out() return space:read "out.jsonl" end

  it("gives each kind of reply, and sends each kind of argument as data", function()
    script(1, [[
      local text = "a\r\n\"b\" %s\0"
      return {
        set = db:call("SET", text, text), same = db:call("get", text) == text, absent = db:call("GET", "x") == nil,
        long = db:call("INCRBY", "n", "7816196644092205130"), half = db:call("INCRBYFLOAT", "f", 0.5),
        list = db:call("MGET", "x", "f"), json = db:call("ECHO", e), none = db:call("KEYS", "x"),
        nested = db:call("EVAL", "return { 1, { ARGV[1] } }", 0, true), big = #db:call("ECHO", ("x"):rep(9e6)),
      }]])
    publishing.run(space, 0)
    assert.are.equal('{"absent":true,"big":9000000,"half":"0.5","json":"{\\"n\\":1}","list":[null,"0.5"],'
      .. '"long":7816196644092205130,"nested":[1,["true"]],"none":[],"same":true,"set":"OK"}\n', out())
  end)

  it("gives each event its own reply, over few connections", function()
    local function connections() return tonumber(redis:call("INFO", "stats"):match "connections_received:(%d+)") end
    local before = connections()
    script(20000, "return { n = tonumber(db:call('ECHO', e.n)) }", "concurrency = 2000")
    publishing.run(space, 0)
    assert.is_true(out() == numbered(1, 20000))
    assert.is_true(connections() - before <= 4)
  end)

  it("raises an error of Redis in the script, and goes on", function()
    redis:call("RPUSH", 2, "x")
    script(3, "db:call('GET', e.n); return e")
    publishing.run(space, 3)
    assert.are.equal(numbered(1, 1) .. numbered(3, 3), out())
    assert.matches("WRONGTYPE", publishing.letters(space)[1].message)
  end)

  it("refuses a reply that is too large, and goes on", function()
    redis:call("SETRANGE", 2, 70e6, "x")
    script(3, "db:call('GET', e.n); return e")
    publishing.run(space, 3)
    assert.are.equal(numbered(1, 1) .. numbered(3, 3), out())
    assert.matches("more than 64 MiB", publishing.letters(space)[1].message)
  end)

  for arguments, message in pairs {
    ["'multi'"] = "MULTI cannot be called", ["'SELECT', 1"] = "the URL gives", ["'BLPOP', 'l', 0"] = "to wait for data",
    ["'XREAD', 'block', 0, 'STREAMS', 's', '$'"] = "leave out BLOCK", ["'GET', e.absent"] = "argument 1 of GET is nil",
    ["{ 'GET', 'k' }"] = "the name of a command first",
  } do
    it("refuses call(" .. arguments .. ")", function()
      script(1, "return db:call(" .. arguments .. ")")
      assert.matches(message, space:neap("run p.lua").err, 1, true)
    end)
  end

  it("serves a whole batch with one call, in the URL's database", function()
    redis:pipeline { { "SELECT", 5 }, { "MSET", 1, "one", 2, "two" }, { "SELECT", 0 } }
    space:write("in.jsonl", numbered(1, 2))
    redis:script(space, [[local db = redis(); input():map_batch(function(events)
      local keys = {}
      for i, e in ipairs(events) do keys[i] = e.n end
      return db:call("MGET", unpack(keys))
    end):to(neap.file "out.jsonl")]], redis.url .. "/5")
    publishing.run(space, 0)
    assert.are.equal('"one"\n"two"\n', out())
  end)

  it("waits for a server that is down or full", function()
    script(100, "db:call('SET', e.n, 1); return e", "retries = 0")
    redis:kill()
    redis:configure "maxmemory 1"
    local child = space:start "run p.lua --data data"
    publishing.await_log(child, "cannot connect to Redis")
    redis:restart()
    process.await("a refused command", function() return redis:call("INFO", "errorstats"):find "OOM" end)
    redis:configure ""
    redis:call("CONFIG", "SET", "maxmemory", 0)
    assert.are.same({ 0, numbered(1, 100) }, { child.finish().status, out() })
  end)

  it("gives no event the late reply to another", function()
    script(0, "return { n = tonumber(db:call('ECHO', e.n)) }", "timeout = '50ms', retries = 1000")
    local child = space:start "run p.lua --data data --follow"
    for round = 0, 2 do
      redis:signal "STOP"
      space:append("in.jsonl", numbered(100 * round + 1, 100 * round + 100))
      process.sleep(0.3)
      redis:signal "CONT"
      process.await("the output", function() return #(out() or "") >= #numbered(1, 100 * round + 100) end)
    end
    child:signal "TERM"
    assert.are.same({ 0, numbered(1, 300) }, { child.finish().status, out() })
  end)
end)
