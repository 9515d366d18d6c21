local Listening = require "tests.support.listening"
local Senders = require "tests.support.senders"
local Server = require "tests.support.server"
local http = require "tests.support.http"
local process = require "tests.support.process"

describe("an HTTP source under neap serve", function()
  local site, server

  before_each(function()
    site = Listening.new()
    server = Server.start(site.space)
  end)

  after_each(function() site:close() end)

  -- The pipeline copies its path to NAME.jsonl.
  local function write(name, path, settings)
    site:script(("neap.from(neap.http('URL%s', { name = 'in', %s })):to(neap.file '%s.jsonl')")
      :format(path, settings or "", name), name .. ".lua")
  end

  local function load(name, ...)
    write(name, ...)
    server:must("load " .. name .. ".lua")
  end

  local function status_at(path, headers)
    return http.post(site.port, path, "1", headers).status
  end

  it("shares a port between pipelines, until each is removed", function()
    load("a", "/a")
    load("b", "/b")
    assert.same({ 200, 200, 200 }, { status_at "/a", status_at "/b", status_at "/b" })
    assert.same({ "1\n", "1\n1\n" }, { site.space:read "a.jsonl", site.space:read "b.jsonl" })
    server:must "remove a"
    assert.same({ 404, 200 }, { status_at "/a", status_at "/b" })
    server:must "remove b"
    assert.is_nil((http.connect(site.port)))
  end)

  it("refuses a route that another pipeline has, even a paused one, and keeps nothing of the attempt", function()
    load("a", "/a")
    server:must "pause a"
    site:script("neap.from(neap.http 'URL/b'):merge(neap.from(neap.http 'URL/a')):to(neap.null())", "b.lua")
    local result = server:neap "load b.lua"
    assert.equal(1, result.status)
    assert.matches("the pipeline a has that route", result.err)
    assert.equal(404, status_at "/b")
  end)

  it("answers 503 while paused, also after a restart of the server", function()
    load("a", "/a")
    load("b", "/b")
    server:must "pause a"
    local answer = http.post(site.port, "/a", "1")
    assert.same({ 503, "1", 200 }, { answer.status, answer.headers["retry-after"], status_at "/b" })
    assert.equal(0, server:stop().status)
    server = Server.start(site.space)
    assert.equal(503, status_at "/a")
    server:must "resume a"
    assert.equal(200, status_at "/a")
    assert.equal("1\n", site.space:read "a.jsonl")
  end)

  it("answers 503 once its pipeline has failed", function()
    site.space:write("bad.jsonl", "{\n")
    site:script [[neap.pipeline { on_error = "stop" }
      neap.from(neap.http "URL/in"):merge(neap.from(neap.file "bad.jsonl")):to(neap.null())]]
    server:neap "load p.lua"
    server:await_state("p", "failed")
    assert.equal(503, status_at "/in")
  end)

  it("follows a reload that changes its verify, token or path, or drops it", function()
    load("a", "/a", "verify = function() return false end")
    assert.equal(401, status_at "/a")
    load("a", "/a", "verify = function() return true end")
    assert.equal(200, status_at "/a")
    load("a", "/a", "token = 'hush'")
    assert.same({ 401, 200 }, { status_at "/a", status_at("/a", { "Authorization: Bearer hush" }) })
    load("a", "/moved")
    assert.same({ 404, 200 }, { status_at "/a", status_at "/moved" })
    site:script("neap.from(neap.tick '1h'):to(neap.null())", "a.lua")
    server:must "load a.lua --force"
    assert.is_nil((http.connect(site.port)))
  end)

  it("goes on as it was if a reload cannot have its port", function()
    load("a", "/a")
    local port, release = http.occupy_port()
    site.space:script(("neap.from(neap.http('http://127.0.0.1:%d/a', { name = 'in' })):to(neap.file 'a.jsonl')")
      :format(port), "a.lua")
    local result = server:neap "load a.lua"
    release()
    assert.matches("the port is taken", result.err)
    assert.equal(200, status_at "/a")
  end)

  it("judges a body that arrives across a reload by the new version", function()
    load("a", "/a")
    local connection = assert(http.connect(site.port))
    connection:send(http.head("/a", { "Content-Length: 1", "Expect: 100-continue" }))
    assert.equal(100, connection:answer().status)
    load("a", "/a", "token = 'hush'")
    connection:send "1"
    assert.equal(401, connection:answer().status)
    connection:close()
  end)

  for change, script_of in pairs {
    ["a function"] = function(n) return "{}", (":map(function(e) e.v = %d; return e end)"):format(n) end,
    ["the steps"] = function(n) return "{}", (":filter(function() return true end)"):rep(n % 3) end,
    ["the sinks"] = function(n) return "{}", (":to(neap.null { name = 'n%d' })"):format(n) end,
    ["its options"] = function(n) return ("{ max_body = %d }"):format(1000 + n), "" end,
  } do
    it("fails no request during reloads that change " .. change, function()
      local senders = Senders.new(site.port, "/in", 16)
      for n = 0, 25 do
        site:script(("neap.from(neap.http('URL/in', %s))%s:to(neap.file 'out.jsonl')"):format(script_of(n)))
        local loading = server:start_command "load p.lua --force"
        while n > 0 and not loading:poll() do senders:round() end
        assert.equal(0, loading:wait(), loading.err())
      end
      senders:close()
      assert.same({ [200] = senders.sent }, senders.outcomes)
      assert.equal(senders.sent, senders:assert_kept(site:output()))
    end)
  end

  it("commits and answers a request that is on its way when the server stops", function()
    load("a", "/a")
    local connection = assert(http.connect(site.port))
    connection:send(http.head("/a", { "Content-Length: 1", "Expect: 100-continue" }))
    assert.equal(100, connection:answer().status)
    server.process:signal "TERM"
    process.sleep(0.05)
    connection:send "7"
    assert.equal(200, connection:answer().status)
    connection:close()
    assert.equal(0, server.process:wait())
    assert.equal("7\n", site.space:read "a.jsonl")
  end)
end)
