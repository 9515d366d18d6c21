-- neap serve: its start, its stop and its log.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local cjson = require "cjson"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

describe("neap serve", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("refuses a second server in its directory, and answers on", function()
    local server = Server.start(space)
    local second = server:neap "serve"
    assert.equal(1, second.status)
    assert.matches("a server is already running in data", second.err)
    assert.equal("[]\n", server:must "status --json")
  end)

  it("keeps its socket to its owner, whatever the umask", function()
    space:shell "mkdir -m 777 open"
    local server = space:spawn("umask 0 && exec " .. process.quote(space.binary) .. " serve --data open")
    process.await("the server", function() return server.err():find "serving" end)
    assert.equal("600\n", space:shell "stat -c %a open/admin.sock")
  end)

  it("works in a directory whose path is far longer than a socket's address", function()
    local server = Server.start(space, { data = ("long-name-"):rep(15) .. "/" .. ("more-"):rep(30) })
    serving.counting(space, "p", "v1")
    server:must "load p.lua"
    serving.feed(server, "p", "a", 1)
    assert.equal("p", server:call("GET", "/v1/pipelines").json[1].name)
  end)

  it("says so when no server runs, also after one was killed", function()
    local function check()
      for _, command in ipairs { "status", "load p.lua", "pause p", "dead replay p" } do
        local result = space:neap(command .. " --data data")
        assert.equal(1, result.status)
        assert.matches("no server is running in data; start one with `neap serve`", result.err)
      end
    end
    check()
    Server.start(space):stop "KILL"
    check()
    assert.equal("[]\n", Server.start(space):must "status --json")
  end)

  for _, signal in ipairs { "TERM", "INT" } do
    it("commits and exits 0 at SIG" .. signal, function()
      serving.counting(space, "p", "v1")
      local server = Server.start(space, { arguments = "p.lua" })
      space:append("p.in", "a\nb\n")
      serving.await_lines(space, "p", 2)
      local pid = server:status("p").pid
      local result = server:stop(signal)
      assert.equal(0, result.status)
      assert.not_matches("error", result.err)
      assert.is_true(process.is_gone(pid))
      assert.equal('{"n":2}\n', server:must "get p counts all")
      assert.equal("", space:shell "find data -name admin.sock")
    end)
  end

  it("takes its processes with it at SIGKILL, even a frozen one", function()
    serving.counting(space, "p", "v1")
    serving.counting(space, "q", "v1")
    local server = Server.start(space, { arguments = "p.lua q.lua" })
    local pids = { server:await_state("p", "running").pid, server:signal_pipeline("q", "STOP") }
    assert.equal(137, server:stop("KILL").status)
    process.await("both to end", function() return process.is_gone(pids[1]) and process.is_gone(pids[2]) end)
  end)

  it("resumes pipelines as they were accepted, and leaves paused ones paused", function()
    serving.counting(space, "p", "v1")
    serving.counting(space, "q", "v1")
    local server = Server.start(space)
    server:must "load p.lua --set tag=set"
    server:must "load q.lua"
    server:must "pause q"
    serving.feed(server, "p", "a", 1)
    server:stop "KILL"
    space:write("p.lua", "this is no longer Lua")
    space:append("q.in", "a\n")
    server = Server.start(space)
    serving.feed(server, "p", "b", 2)
    assert.equal("set a 1\nset b 2\n", space:read "p.out")
    assert.equal("paused", server:status("q").state)
    assert.equal(cjson.null, server:status("q").pid)
    assert.equal("", space:read "q.out" or "")
  end)

  it("exits 2 for a given script that does not load, unless an earlier version can run", function()
    space:script "neap.from(neap.fil 'x')"
    local result = space:neap "serve p.lua --data data"
    assert.equal(2, result.status)
    assert.matches("p.lua:1:", result.err, 1, true)
    serving.counting(space, "p", "v1")
    local server = Server.start(space, { arguments = "p.lua" })
    serving.feed(server, "p", "a", 1)
    server:stop()
    space:script "neap.from(neap.fil 'x')"
    server = Server.start(space, { arguments = "p.lua" })
    serving.feed(server, "p", "b", 2)
    assert.matches("cannot load: p.lua:1:", server:log(), 1, true)
  end)

  it("refuses bad options before it makes anything", function()
    for arguments, complaint in pairs {
      ["--http nowhere"] = "--http",
      ["--log-format xml"] = "text or json",
      ["--max-backoff 5"] = "from 1ms to 60s",
      ["a/p.lua b/p.lua"] = "would both be",
      ["'my script.lua'"] = "cannot name a pipeline",
      ["--set a=1"] = "--set goes with a script",
    } do
      local result = space:neap("serve " .. arguments)
      assert.equal(2, result.status)
      assert.matches(complaint, result.err, 1, true)
    end
    assert.equal("", space:shell "ls -A")
  end)

  it("fails if its port is taken", function()
    local result = space:neap("serve --data other --http " .. Server.start(space, { http = true }).address)
    assert.equal(1, result.status)
    assert.matches("the port is taken", result.err)
  end)

  describe("log", function()
    local TIME = "%d%d%d%d%-%d%d%-%d%dT%d%d:%d%d:%d%d%.%d%d%dZ"

    local function log_of(format)
      space:script [[neap.from(neap.list { 1 }):each(function() neap.log.warn("one\ntwo \"\255\27") end)
        :to(neap.null())]]
      local server = Server.start(space, { arguments = "p.lua --log-format " .. format })
      server:await_state("p", "finished")
      return server:stop().err
    end

    it("has a time, a level and a pipeline on each line of text", function()
      local log = log_of "text"
      for line in log:gmatch "[^\n]+" do
        assert.matches("^" .. TIME .. " %l+ +%[[p-]%] ", line)
      end
      assert.matches("warning %[p%] [^\n]*one\n%S+ warning %[p%]   two \"\255\\x1b\n", log)
    end)

    it("has one object for each message in JSON", function()
      local seen = {}
      for line in log_of("json"):gmatch "[^\n]+" do
        local entry = cjson.decode(line)
        assert.matches(TIME, entry.time)
        seen[entry.level] = entry
      end
      assert.equal("p", seen.warning.pipeline)
      assert.matches('one\ntwo "\239\191\189\27', seen.warning.message, 1, true)
      assert.same({ cjson.null, "stopped" }, { seen.info.pipeline, seen.info.message })
    end)
  end)
end)
