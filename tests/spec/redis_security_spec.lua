local certificate = require "tests.support.certificate"
local http = require "tests.support.http"
local publishing = require "tests.support.publishing"
local Redis = require "tests.support.redis"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"

local PASSWORD, ESCAPED = "hush/hush @x", "hush%2Fhush%20%40x"
local BOTH = "input():to(redis { stream = 'out', ca_file = CA }); "
  .. "neap.from(redis { stream = 'in', ca_file = CA }):to(neap.file 'out.jsonl')"

describe("neap.redis", function()
  local redis, space, keys, tls_port

  setup(function()
    keys, tls_port = Workspace.new(), http.free_port()
    redis = Redis.start(("tls-port %d\ntls-auth-clients no\ntls-cert-file %s\ntls-key-file %s")
      :format(tls_port, certificate(keys, "server")))
    redis:call("ACL", "SETUSER", "ann", "on", ">" .. PASSWORD, "+@all", "~*")
    redis:call("ACL", "SETUSER", "bob", "on", ">" .. PASSWORD, "+@all", "~mine:*")
    redis:call("ACL", "SETUSER", "cid", "on", ">" .. PASSWORD, "+@write", "~*")
  end)
  teardown(function()
    redis:close()
    keys:close()
  end)
  before_each(function()
    space = Workspace.new()
    space:write("in.jsonl", publishing.numbered(1, 3))
    redis:pipeline { { "FLUSHALL" }, { "SELECT", 0 } }
  end)
  after_each(function() space:close() end)

  local function url(login, rest) return ("redis://%s@127.0.0.1:%d%s"):format(login, redis.port, rest or "") end
  local function script(address, ca_file)
    redis:script(space, (BOTH:gsub("CA", ca_file and ("%q"):format(ca_file) or "nil")), address)
  end

  it("logs in as a user, and chooses a database", function()
    redis:call("SELECT", 3)
    redis:add_numbered("in", 1, 1)
    script(url("ann:" .. ESCAPED, "/3"))
    publishing.run(space, 0)
    assert.are.same({ 3, '{"n":"1"}\n' }, { redis:call("XLEN", "out"), space:read "out.jsonl" })
  end)

  it("logs in with a password alone", function()
    redis:call("CONFIG", "SET", "requirepass", PASSWORD)
    finally(function() redis:call("CONFIG", "SET", "requirepass", "") end)
    for _, login in ipairs { ":" .. ESCAPED, ESCAPED } do
      script(url(login))
      publishing.run(space, 0, "")
    end
    assert.are.equal(6, redis:call("XLEN", "out"))
    script(redis.url)
    assert.matches("NOAUTH .*the URL takes a password", publishing.run(space, 1))
  end)

  it("sends nothing after a refused login or database", function()
    for address, message in pairs { [url "ann:wrong-word"] = "WRONGPASS", [redis.url .. "/99"] = "out of range" } do
      redis:script(space, "input():to(redis { key = 'k' })", address)
      local child = space:start "run p.lua"
      publishing.await_log(child, message)
      assert.not_matches("wrong%-word", child.err())
    end
    assert.are.equal(0, redis:call "DBSIZE")
  end)

  for _, command in ipairs { "set", "rpush" } do
    it("makes a dead letter of a key that the user may not write, with " .. command, function()
      redis:script(space, ("input():to(redis { command = %q, key = function(e) "
        .. "return (e.n == 2 and 'theirs:' or 'mine:') .. e.n end })"):format(command), url("bob:" .. ESCAPED))
      publishing.run(space, 3)
      assert.are.same({ 2, 1 }, { redis:call "DBSIZE", #publishing.letters(space) })
    end)
  end

  it("appends the rest once and in order, if keys are refused among many transactions", function()
    space:write("in.jsonl", publishing.numbered(1, 9000))
    redis:script(space, "input():to(redis { command = 'rpush', value = function(e) return e.n end, "
      .. "key = function(e) return e.n % 2500 == 0 and 'theirs' or 'mine:' end })", url("bob:" .. ESCAPED))
    publishing.run(space, 3)
    local expected = {}
    for n = 1, 9000 do expected[#expected + 1] = n % 2500 ~= 0 and tostring(n) or nil end
    assert.is_true(table.concat(expected, " ") == table.concat(redis:call("LRANGE", "mine:", 0, -1), " "))
    assert.are.equal(3, #publishing.letters(space))
  end)

  it("needs no right but that to `set`", function()
    redis:call("ACL", "SETUSER", "dan", "on", ">" .. PASSWORD, "+set", "~*")
    redis:script(space, "input():to(redis { key = function(e) return e.n end })", url("dan:" .. ESCAPED))
    publishing.run(space, 0)
    assert.are.equal(3, redis:call "DBSIZE")
  end)

  it("waits for the right to use transactions, and appends nothing twice", function()
    redis:script(space, "input():to(redis { stream = 'out' })", url("cid:" .. ESCAPED))
    local child = space:start "run p.lua"
    publishing.await_log(child, "NOPERM")
    redis:call("ACL", "SETUSER", "cid", "+@transaction")
    assert.are.same({ 0, 3 }, { child.finish().status, redis:call("XLEN", "out") })
  end)

  it("shows and stores no password", function()
    redis:call("SET", "taken", "1")
    space:script("local url = neap.env 'URL'; neap.from(neap.file 'in.jsonl'):to(neap.redis(url, { stream = 'taken' }))"
      .. "; neap.from(neap.redis(url, { stream = 'in' })):to(neap.null())")
    local server = Server.start(space, { arguments = "p.lua", env = { URL = url("ann:" .. ESCAPED) } })
    local shown = require("tests.support.process").await("the dead letters", function()
      local letters = server:neap("dead list p").out
      return select(2, letters:gsub("WRONGTYPE", "")) == 3 and letters
    end)
    shown = shown .. server:must "status p --json" .. server:call("GET", "/metrics").body .. server:stop().err
    assert.matches(("redis:redis://127.0.0.1:%d#taken"):format(redis.port), shown, 1, true)
    assert.not_matches("hush", shown .. space:shell "cat data/*.db*")
  end)

  for _, address in ipairs {
    "http://:hush@127.0.0.1", "redis://:hush/x@127.0.0.1", "redis://:hush@127.0.0.1/x", "hush",
  } do
    it("refuses the URL " .. address .. " without repeating it", function()
      script(address)
      local said = space:neap("check p.lua").err
      assert.matches("the URL", said)
      assert.not_matches("hush", said)
    end)
  end

  it("speaks TLS", function()
    redis:add_numbered("in", 1, 5000)
    space:write("in.jsonl", ('"%s"\n'):format(("x"):rep(1e6)):rep(9))
    script(("rediss://ann:%s@127.0.0.1:%d"):format(ESCAPED, tls_port), keys:path "server.pem")
    publishing.run(space, 0)
    assert.are.same({ 9, 5000 }, { redis:call("XLEN", "out"), select(2, space:read "out.jsonl":gsub("\n", "")) })
  end)

  it("refuses a certificate that nobody vouches for, or that is for another host", function()
    redis:script(space, "input():to(redis { key = 'k' })", "rediss://127.0.0.1:" .. tls_port)
    publishing.await_log(space:start "run p.lua", "its certificate is refused: self-signed certificate")
    script("rediss://localhost:" .. tls_port, keys:path "server.pem")
    publishing.await_log(space:start "run p.lua", "its certificate is refused: hostname mismatch")
    assert.are.equal(0, redis:call "DBSIZE")
  end)
end)
