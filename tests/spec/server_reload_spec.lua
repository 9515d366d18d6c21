-- Reloads as an operator meets them.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

describe("neap load of a running pipeline", function()
  local space, server
  before_each(function()
    space = Workspace.new()
    server = Server.start(space)
  end)
  after_each(function() space:close() end)

  local function start(before)
    serving.counting(space, "p", "v1", before)
    server:must "load p.lua"
    serving.feed(server, "p", "a", 1)
  end

  it("runs a module that alone has changed, and rollback brings the old one back", function()
    space:write("shape.lua", "return string.upper")
    start ':map(require "shape")'
    space:write("shape.lua", "return function(line) return line .. line end")
    server:must "load p.lua"
    serving.feed(server, "p", "b", 2)
    server:must "rollback p"
    serving.feed(server, "p", "c", 3)
    assert.equal("v1 A 1\nv1 bb 2\nv1 C 3\n", space:read "p.out")
  end)

  it("counts on, in the same process, after a filter is put ahead of the count", function()
    start()
    local pid = server:status("p").pid
    serving.counting(space, "p", "v2", ":filter(function(line) return line ~= 'skip' end)")
    assert.equal("p: running, version 2\n", server:must "load p.lua")
    serving.feed(server, "p", "skip\nb", 2)
    assert.equal("v1 a 1\nv2 b 2\n", space:read "p.out")
    assert.equal(pid, server:status("p").pid)
  end)

  it("leaves the old script running if the new one does not load, or needs --force", function()
    start()
    space:script "this is not Lua"
    assert.equal(2, server:neap("load p.lua").status)
    space:script [[neap.from(neap.file("p.in", { format = "lines", name = "in" }))
      :to(neap.file("p.out", { format = "lines" }))]]
    local result = server:neap "load p.lua"
    assert.equal(1, result.status)
    assert.matches("--force", result.err, 1, true)
    assert.equal(1, server:neap("rollback p").status)
    serving.feed(server, "p", "b", 2)
    assert.equal("p: running, version 2\n", server:must "load p.lua --force")
    space:append("p.in", "c\n")
    assert.equal("v1 a 1\nv1 b 2\nc\n", serving.await_lines(space, "p", 3))
  end)

  it("runs the last of two versions that follow at once", function()
    start()
    server:must "load p.lua --set tag=v2"
    assert.equal("p: running, version 3\n", server:must "load p.lua --set tag=v3")
    serving.feed(server, "p", "b", 2)
    assert.equal("v1 a 1\nv3 b 2\n", space:read "p.out")
  end)

  it("is done by a new process if the old one dies before it answers", function()
    start()
    local pid = server:signal_pipeline("p", "STOP")
    local load = server:start_command "load p.lua --set tag=v2"
    server:await_state("p", "stalled")
    process.signal(pid, "KILL")
    assert.same({ status = 0, out = "p: running, version 2\n", err = "" }, load.finish())
    serving.feed(server, "p", "b", 2)
    assert.equal("v1 a 1\nv2 b 2\n", space:read "p.out")
  end)
end)
