-- Reloads as an operator meets them.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local http = require "tests.support.http"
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

  it("needs --force from another directory, where its relative paths mean other files", function()
    start()
    space:write("other/p.in", "x\n")
    local function load(more)
      local command = "cd other && exec %s load ../p.lua --data ../data %s"
      return space:spawn(command:format(process.quote(space.binary), more)).finish()
    end
    local result = load ""
    assert.equal(1, result.status)
    assert.matches('"in" would mean another file', result.err, 1, true)
    serving.feed(server, "p", "b", 2)
    assert.equal(0, load("--force").status)
    assert.equal("v1 x 3\n", serving.await_lines(space, "other/p", 1))
    assert.equal("v1 a 1\nv1 b 2\n", space:read "p.out")
  end)

  it("runs the last of two versions that follow at once", function()
    start()
    server:must "load p.lua --set tag=v2"
    assert.equal("p: running, version 3\n", server:must "load p.lua --set tag=v3")
    serving.feed(server, "p", "b", 2)
    assert.equal("v1 a 1\nv3 b 2\n", space:read "p.out")
  end)

  it("is answered while a sink is down, which later gets each version's events", function()
    local url = ("http://127.0.0.1:%d/"):format(http.free_port())
    serving.counting(space, "p", "v1")
    space:write("p.lua", (space:read "p.lua":gsub('neap.file%("p.out".-}%)', ("neap.http %q"):format(url))))
    space:script(([[neap.from(neap.http %q):to(neap.file("far.out", { format = "lines" }))]]):format(url), "far.lua")
    server:must "load p.lua"
    serving.feed(server, "p", "a", 1)
    server:await("p", "to have trouble", function(status) return status.troubles[1] end)
    assert.equal("p: running, version 2\n", server:must "load p.lua --set tag=v2")
    assert.equal("p: running, version 3\n", server:must "load p.lua --set tag=v3")
    serving.feed(server, "p", "b", 2)
    assert.equal(0, server:stop().status)
    server = Server.start(space)
    server:must "load far.lua"
    serving.feed(server, "p", "c", 3)
    assert.equal("v1 a 1\nv3 b 2\nv3 c 3\n", serving.await_lines(space, "far", 3))
  end)

  it("is refused if a CSV sink's columns no longer fit its file", function()
    space:script [[neap.from(neap.file("p.in", { format = "jsonl" }))
      :to(neap.file("p.out", { format = "csv", columns = neap.split(neap.param "columns", ",") }))]]
    space:write("p.in", '{"a":1,"b":2}\n')
    server:must "load p.lua --set columns=a"
    serving.await_lines(space, "p", 2)
    local result = server:neap "load p.lua --set columns=a,b"
    assert.equal(1, result.status)
    assert.matches("its header is `a`, but the new rows have `a,b`", result.err, 1, true)
    space:append("p.in", '{"a":3,"b":4}\n')
    assert.equal("a\n1\n3\n", serving.await_lines(space, "p", 3))
    assert.equal(1, server:status("p").version)
  end)

  describe("that keeps a sink open across a change of workers", function()
    before_each(function()
      space:script [[neap.pipeline { workers = neap.param("workers", 1) }
        neap.from(neap.file("p.in", { format = "jsonl", limit = 3 }))
          :map(function(n)
            local start = os.clock()
            if n == 0 then print "busy" end
            while n == 0 and os.clock() < start + 0.5 do end
            return n
          end)
          :to(neap.file("p.out", { format = "json" }))]]
      space:write("p.in", "1\n")
      server:must "load p.lua"
      serving.await_lines(space, "p", 1)
    end)

    it("still ends its file when the input ends", function()
      server:must "load p.lua --set workers=2"
      space:append("p.in", "2\n3\n")
      server:await_state("p", "finished")
      assert.equal("[\n1,\n2,\n3\n]\n", space:read "p.out")
    end)

    it("still ends its file when the server is stopped meanwhile", function()
      space:append("p.in", "0\n")
      process.await("the slow event", function() return server:log():find "busy" end)
      local load = server:start_command "load p.lua --set workers=2"
      server:status "p"
      assert.equal(0, server:stop().status)
      load.finish()
      assert.equal("[\n1,\n0\n]\n", space:read "p.out")
    end)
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
