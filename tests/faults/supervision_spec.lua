-- What a server does about pipelines that crash, fail, loop or hoard.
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

  it("makes a dead letter of an event that is stuck in a backtracking pattern, with no restart", function()
    serving.counting(space, "p", "v1", [[:filter(neap.pipeline { timeout = "100ms" } or function(line)
      return line ~= "stuck" or string.find(("a"):rep(200), ("a*"):rep(20) .. "b") end)]])
    local server = Server.start(space, { arguments = "p.lua" })
    serving.feed(server, "p", "a\nstuck\nb", 2)
    assert.equal("v1 a 1\nv1 b 2\n", space:read "p.out")
    assert.matches("the limit `timeout`", server:must "dead list p", 1, true)
    local status = server:status "p"
    assert.same({ 3, 2, 1, 0 }, { status.events_in, status.events_out, status.dead_letters, status.restarts })
  end)

  it("answers, and runs other pipelines, beside one that loops, one that hoards and one that writes", function()
    space:script([[neap.pipeline { timeout = "2s" }
      neap.from(neap.tick "1ms"):map(function() while true do end end):to(neap.null())]], "loops.lua")
    space:script([[neap.pipeline { memory = "64MB" }
      neap.from(neap.tick "100ms"):map(function()
        local all = {}
        while true do all[#all + 1] = ("x"):rep(200) .. #all end
      end):to(neap.null())]], "hoards.lua")
    space:script([[neap.from(neap.tick "1ms"):flat_map(function()
        for i = 1, 2000 do neap.emit(i) end
      end):key_by(function(i) return i end)
      :process("rows", function(_, state) state.text = neap.uuid():rep(8) end):to(neap.null())]], "writes.lua")
    serving.counting(space, "p", "v1")
    local server = Server.start(space, { arguments = "loops.lua hoards.lua writes.lua p.lua --workers 1" })
    for round = 1, 3 do
      server:must("load p.lua --set tag=v" .. round)
      serving.feed(server, "p", "a", round)
    end
    for _, name in ipairs { "loops", "hoards" } do
      server:await(name, "to give up on an event", function(status) return status.dead_letters > 0 end)
    end
    assert.equal("v1 a 1\nv2 a 2\nv3 a 3\n", space:read "p.out")
  end)
end)
