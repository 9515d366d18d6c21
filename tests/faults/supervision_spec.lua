-- What a server does about pipelines that crash, fail or finish.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

describe("a server", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function await_restarts(server, count)
    return server:await("p", "to restart", function(status)
      return status.restarts == count and status.state == "running"
    end)
  end

  it("restarts a pipeline any number of times while it makes progress", function()
    serving.counting(space, "p", "v1")
    local server = Server.start(space, { arguments = "p.lua" })
    local expected = {}
    for round = 1, 13 do
      serving.feed(server, "p", "x", round)
      expected[round] = "v1 x " .. round .. "\n"
      server:signal_pipeline("p", round % 4 == 0 and "TERM" or "KILL")
      await_restarts(server, round)
    end
    assert.equal(table.concat(expected), space:read "p.out")
    assert.matches("killed by signal 9", server:status("p").last_error)
  end)

  it("backs off, stops after ten restarts without progress, and resumes when told", function()
    serving.counting(space, "p", "v1")
    local server = Server.start(space, { arguments = "p.lua" })
    serving.feed(server, "p", "a", 1)
    server:stop()
    space:shell "mv p.out kept && mkdir p.out"
    space:append("p.in", "b\n")
    server = Server.start(space, { arguments = "--max-backoff 250ms" })
    local latency_ms = server:await_state("p", "restarting").latency_ms
    assert.equal(503, server:call("GET", "/healthz").status)
    process.await("it to give up", function() return server:log():find "ten restarts made no progress" end)
    local status = server:status "p"
    assert.same({ "failed", 10 }, { status.state, status.restarts })
    assert.matches("p.out", status.last_error, 1, true)
    assert.is_true(status.latency_ms > latency_ms)
    assert.matches("in 100 ms.*in 200 ms.*in 250 ms", server:log())
    space:shell "rmdir p.out && mv kept p.out"
    server:must "resume p"
    assert.equal("v1 a 1\nv1 b 2\n", serving.await_lines(space, "p", 2))
    assert.equal(200, server:call("GET", "/healthz").status)
  end)

  it("does not restart what only a new script can mend, and goes on once it is loaded", function()
    local STOP = ":filter(neap.pipeline { on_error = 'stop' } or function(line) return assert(%s) end)"
    serving.counting(space, "p", "v1", STOP:format "line ~= 'bad'")
    local server = Server.start(space, { arguments = "p.lua" })
    serving.feed(server, "p", "a", 1)
    space:append("p.in", "bad\n")
    assert.equal(0, server:await_state("p", "failed").restarts)
    serving.counting(space, "p", "v2", STOP:format "line")
    server:must "load p.lua"
    assert.equal("v1 a 1\nv2 bad 2\n", serving.await_lines(space, "p", 2))
  end)

  it("leaves a pipeline whose sources have ended finished, with its counts", function()
    space:script "neap.from(neap.list { 1, 2, 3 }):to(neap.null())"
    local server = Server.start(space, { arguments = "p.lua" })
    local status = server:await_state("p", "finished")
    assert.same({ 3, 3, 0 }, { status.events_in, status.events_out, status.restarts })
    assert.equal(200, server:call("GET", "/healthz").status)
  end)
end)
