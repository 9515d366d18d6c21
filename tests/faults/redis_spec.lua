local cjson = require "cjson"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Redis = require "tests.support.redis"
local Server = require "tests.support.server"
local trial = require "tests.faults.trial"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

local KILLS, KEYS = 60, 7

describe("neap.redis", function()
  local redis, space

  before_each(function()
    redis, space = Redis.start(), Workspace.new()
    space:write("in.jsonl", "")
  end)
  after_each(function()
    space:close()
    redis:close()
  end)

  local function list() return table.concat(redis:call("LRANGE", "list", 0, -1), "\n") .. "\n" end
  local function await_list(expected)
    process.await("the list", function() return #list() >= #expected end)
    assert.are.equal(expected, list())
  end
  local function follow(body)
    redis:script(space, body or "input():to(redis { command = 'rpush', key = 'list' })")
    return space:start "run p.lua --data data --follow"
  end

  it("delivers all 20 when the server closes the connection between writes 10 and 11", function()
    local child = follow()
    space:append("in.jsonl", numbered(1, 10))
    await_list(numbered(1, 10))
    assert.are.equal(1, redis:call("CLIENT", "KILL", "TYPE", "normal"))
    space:append("in.jsonl", numbered(11, 20))
    await_list(numbered(1, 20))
    assert.not_matches("Redis", child.err())
  end)

  for said, settings in pairs {
    OOM = { { "CONFIG", "SET", "maxmemory", 1 }, { "CONFIG", "SET", "maxmemory", 0 } },
    NOREPLICAS = { { "CONFIG", "SET", "min-replicas-to-write", 1 }, { "CONFIG", "SET", "min-replicas-to-write", 0 } },
    -- It follows itself, which never comes to anything.
    READONLY = { { "REPLICAOF", "127.0.0.1" }, { "REPLICAOF", "NO", "ONE" } },
  } do
    it("waits out " .. said .. ", and appends nothing twice", function()
      if said == "READONLY" then settings[1][3] = redis.port end
      redis:call(unpack(settings[1]))
      space:append("in.jsonl", numbered(1, 5000))
      redis:script(space, "local events = input(); events:to(redis { command = 'rpush', key = 'list' }); "
        .. "events:to(redis { key = 'last' })")
      local child = space:start "run p.lua --data data"
      publishing.await_log(child, "#rpush: Redis says: " .. said)
      publishing.await_log(child, "#set: Redis says: " .. said)
      redis:call(unpack(settings[2]))
      assert.are.equal(0, child.finish().status)
      assert.are.same({ numbered(1, 5000), '{"n":5000}' }, { list(), redis:call("GET", "last") })
    end)
  end

  it("keeps a list's order while a reader makes room in a server that is full", function()
    local used = tonumber(redis:call("INFO", "memory"):match "used_memory:(%d+)")
    redis:call("CONFIG", "SET", "maxmemory", used + 2e6, "appendonly", "no")
    space:append("in.jsonl", numbered(1, 6000))
    local child = follow "input():to(redis { command = 'rpush', key = 'list', value = function(e) \z
      return e.n .. (' '):rep(1000) end })"
    publishing.await_log(child, "OOM")
    local count = 0
    process.await("all the items", function()
      for _, item in ipairs(redis:call("LPOP", "list", 100) or {}) do
        count = count + 1
        assert.are.equal(count, tonumber(item))
      end
      return count == 6000
    end)
  end)

  it("waits out LOADING, as a sink and as a source", function()
    local commands = {}
    for i = 1, 500 do commands[i] = { "SET", i, ("%d"):format(i * 7919):rep(200) } end
    redis:pipeline(commands)
    redis:add_numbered("s", 1, 1)
    redis:call "SAVE"
    redis:kill()
    redis:configure "appendonly no\nkey-load-delay 3000\nloading-process-events-interval-bytes 1024"
    local starting = redis.space:spawn(process.quote(Workspace.root .. "/tests/services.sh") .. " start redis redis")
    space:append("in.jsonl", numbered(1, 3))
    local child = follow "input():to(redis { command = 'rpush', key = 'list' }); \z
      neap.from(redis { stream = 's' }):to(neap.file 'out.jsonl')"
    publishing.await_log(child, "#rpush: Redis says: LOADING")
    publishing.await_log(child, "#s: Redis says: LOADING")
    assert.are.equal(0, starting.finish().status)
    await_list(numbered(1, 3))
    process.await("the stream's entry", function() return space:read "out.jsonl" == '{"n":"1"}\n' end)
  end)

  it("lets other sinks, reloads and a stop go on while the server hangs", function()
    local BODY = "local events = input():map(function(e) return { n = e.n * %d } end); "
      .. "events:to(redis { command = 'rpush', key = 'list' }); events:to(neap.file 'out.jsonl'); "
      .. "neap.from(redis { stream = 's' }):to(neap.null())"
    redis:script(space, BODY:format(1))
    local server = Server.start(space, { arguments = "p.lua" })
    space:append("in.jsonl", numbered(1, 1))
    await_list(numbered(1, 1))
    redis:signal "STOP"
    space:append("in.jsonl", numbered(2, 2))
    process.await("the file", function() return space:read "out.jsonl" == numbered(1, 2) end)
    redis:script(space, BODY:format(3))
    server:must "load p.lua"
    space:append("in.jsonl", numbered(1, 1))
    server:await("p", "to be in trouble", function(status)
      return status.outboxes[1].waiting == 2 and status.outboxes[1].failing == 1
    end)
    assert.matches("does not answer", server:status("p").troubles[1].message)
    assert.are.equal(0, server:stop().status)
    redis:kill()
    redis:restart()
    publishing.run(space, 0)
    assert.are.equal(numbered(1, 3), list())
  end)

  it("misses nothing, and keeps each key's order, through random kills of neap and of the server", function()
    redis:script(space, ([[
      local events = neap.from(redis { stream = "s", type = neap.record("N", { { "n", "integer" } }) })
      events:to(neap.file "out.jsonl")
      local keyed = events:key_by(function(e) return e.n %% %d end)
      keyed:to(redis { command = "rpush" })
      keyed:to(redis { key = function(_, meta) return "last " .. meta.key end })
      events:to(redis { command = "hset", key = "all", value = function(e) return { [tostring(e.n)] = 1 } end })
    ]]):format(KEYS))
    local fed = 0
    local function feed_for(seconds)
      for _ = 0, seconds / 0.004 do
        redis:add_numbered("s", fed + 1, fed + 20)
        fed = fed + 20
        process.sleep(0.004)
      end
    end
    for round = 1, KILLS do
      local child = space:start("run p.lua --data data --follow --workers " .. math.random(3))
      local before = redis:call("HLEN", "all")
      if round % 3 == 0 then
        process.await("more output", function() return feed_for(0) or redis:call("HLEN", "all") > before end)
      end
      if round % 6 == 0 then
        redis:kill()
        redis:restart()
      end
      feed_for(math.random() * 0.1)
      child:signal "KILL"
      assert.are.equal(trial.KILLED, child.finish().status, child.err())
    end
    publishing.run(space, 0)

    assert.is_true(space:read "out.jsonl" == numbered(1, fed))
    assert.are.equal(fed, redis:call("HLEN", "all"))
    for key = 0, KEYS - 1 do
      -- A repeat goes back, and then on in order again.
      local previous = (key - 1) % KEYS + 1 - KEYS
      for _, item in ipairs(redis:call("LRANGE", key, 0, -1)) do
        local n = cjson.decode(item).n
        assert(n <= previous + KEYS, ("%d follows %d"):format(n, previous))
        previous = n
      end
      assert.are.equal(fed - (fed - key) % KEYS, previous)
      assert.are.equal(('{"n":%d}'):format(previous), redis:call("GET", "last " .. key))
    end
  end)
end)
