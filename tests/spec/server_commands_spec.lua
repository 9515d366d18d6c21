-- The commands that change a server's pipelines.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local cjson = require "cjson"
local http = require "tests.support.http"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

describe("a server's commands", function()
  local space, server
  before_each(function()
    space = Workspace.new()
    server = Server.start(space)
    serving.counting(space, "p", "v1")
  end)
  after_each(function() space:close() end)

  local function refused(arguments, status, complaint)
    local result = server:neap(arguments)
    assert.equal(status, result.status, result.err)
    assert.matches(complaint, result.err, 1, true)
  end

  local function load_and_feed()
    assert.equal("p: running, version 1\n", server:must "load p.lua")
    serving.feed(server, "p", "a", 1)
  end

  it("load resolves paths where it was typed, and takes a name", function()
    space:shell "mkdir sub && mv p.lua p.in sub"
    local typed = space:shell("cd sub && " .. process.quote(space.binary)
      .. " load p.lua --name other --set 'tag=a=\"b' --json --data ../data")
    assert.same({ name = "other", state = "running", version = 1 }, cjson.decode(typed))
    space:append("sub/p.in", "x\n")
    assert.equal('a="b x 1\n', serving.await_lines(space, "sub/p", 1))
  end)

  it("load exits 2 for a script that does not load, and leaves nothing behind", function()
    space:script("neap.from(neap.fil 'x')", "bad.lua")
    refused("load bad.lua", 2, "bad.lua:1:")
    refused("load absent.lua", 2, "cannot read absent.lua")
    refused("load p.lua --set unused=1", 2, "unused")
    assert.equal("[]\n", server:must "status --json")
  end)

  it("refuse names that could not stand in a URL, a label or a log", function()
    for _, name in ipairs { "a/b", "a b", 'a"b', "a\nb", "..", "", "é", ("n"):rep(101) } do
      refused("load p.lua --name=" .. process.quote(name), 2, "cannot name a pipeline")
      refused("pause " .. process.quote(name), 2, "cannot name a pipeline")
    end
  end)

  it("name a pipeline that the server does not have", function()
    for _, command in ipairs { "status", "pause", "resume", "rollback", "remove", "dead replay" } do
      refused(command .. " nobody", 1, 'no pipeline "nobody"')
    end
    refused("remove nobody --purge", 1, '"nobody"')
    assert.equal("[]\n", server:must "status --json")
  end)

  it("pause stops the process, a load keeps it paused, and resume goes on", function()
    load_and_feed()
    local pid = server:status("p").pid
    assert.equal("p: paused, version 1\n", server:must "pause p")
    assert.is_true(process.is_gone(pid))
    server:must "pause p"
    space:append("p.in", "b\n")
    assert.equal("p: paused, version 2\n", server:must "load p.lua --set tag=v2")
    assert.equal("v1 a 1\n", space:read "p.out")
    assert.equal("p: running, version 2\n", server:must "resume p")
    server:must "resume p"
    assert.equal("v1 a 1\nv2 b 2\n", serving.await_lines(space, "p", 2))
  end)

  it("remove keeps state and positions for the next load", function()
    load_and_feed()
    assert.equal("p: removed\n", server:must "remove p")
    server:stop()
    server = Server.start(space)
    assert.equal("[]\n", server:must "status --json")
    server:must "load p.lua"
    serving.feed(server, "p", "b", 2)
    assert.equal("v1 a 1\nv1 b 2\n", space:read "p.out")
  end)

  for _, first in ipairs { "status p", "remove p" } do
    it("remove --purge, after " .. first .. ", deletes all of one pipeline and nothing of another", function()
      local function rows()
        return space:shell [[sqlite3 -readonly data/neap.db .dump | grep ^INSERT | sort]]
      end
      serving.counting(space, "q", "v1")
      server:must "load q.lua"
      serving.feed(server, "q", "a", 1)
      server:must "pause q"
      local before = rows()
      serving.counting(space, "p", "v1", ":filter(function(line) return assert(line ~= 'bad') end)")
      server:must "load p.lua"
      serving.feed(server, "p", "bad\na", 1)
      server:must(first)
      server:must "remove p --purge"
      assert.equal(before, rows())
    end)
  end

  it("pause keeps a pipeline's port open, and remove frees it", function()
    local port = http.free_port()
    space:script(("neap.from(neap.http 'http://127.0.0.1:%d/in'):to(neap.null())"):format(port))
    server:must "load p.lua"
    assert.equal(200, http.post(port, "/in", "1").status)
    server:must "pause p"
    assert.equal(503, http.post(port, "/in", "2").status)
    server:must "remove p"
    assert.is_nil((http.connect(port)))
  end)

  it("status shows a table, and one pipeline's sources and steps", function()
    load_and_feed()
    assert.matches("^NAME +STATE +VERSION +IN/S +OUT/S +IN +OUT +DEAD +LAG +WAITING +LATENCY +RESTARTS\n"
      .. "p +running +1 +%d+ +%d+ +1 +1 +0 +0 +0 +%d+ ms +0\n$", server:must "status")
    local text = server:must "status p"
    assert.matches("\nSOURCE +EVENTS +LAG\nin +1 +0\n", text)
    assert.matches("\n[^\n]*counts[^\n]* 1 +1 +0\n", text)
  end)

  it("status gives the rates of a pipeline that nobody has asked about before", function()
    space:script "neap.from(neap.tick '5ms'):to(neap.null())"
    server:must "load p.lua"
    local status = server:status "p"
    assert.is_true(status.in_per_second > 0 and status.out_per_second > 0)
  end)

  it("dead replay runs the letters through the mended script", function()
    serving.counting(space, "p", "v1", ":filter(function(line) return assert(line ~= 'bad') end)")
    server:must "load p.lua"
    serving.feed(server, "p", "bad\na", 1)
    local again = server:neap "dead replay p"
    assert.same({ 3, "replayed 1 dead letter, of which 1 failed again\n" }, { again.status, again.out })
    serving.counting(space, "p", "v2", ":filter(function() return true end)")
    server:must "load p.lua"
    assert.equal(1, cjson.decode(server:must "dead replay p --json").replayed)
    assert.equal("v1 a 1\nv2 bad 2\n", space:read "p.out")
    assert.equal("", server:must "dead list p")
  end)

  it("are done one at a time when they come together", function()
    load_and_feed()
    local commands = {}
    for i = 1, 24 do
      commands[i] = server:start_command(({ "pause p", "load p.lua --set tag=t" .. i, "resume p" })[i % 3 + 1])
    end
    for _, command in ipairs(commands) do
      assert.equal(0, command.finish().status, command.err())
    end
    assert.equal("p: running, version 9\n", server:must "resume p")
    serving.feed(server, "p", "b", 2)
    assert.equal(0, server:status("p").restarts)
  end)
end)
