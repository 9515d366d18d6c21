-- What a server does about pipelines that raise, loop, hoard or write heavily.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local serving = require "tests.support.serving"

describe("a server", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("takes back the count of an event that fails, and keeps its bytes and the script's line", function()
    space:write("in.jsonl", '{"o":{"x":1}}\n{}\n{"o":{"x":3}}\n')
    space:script [[neap.from(neap.file "in.jsonl"):key_by(function() return "all" end)
      :process("counts", function(e, state) state.n = (state.n or 0) + 1
        return e.o.x end):to(neap.file "p.out.jsonl")]]
    local server = Server.start(space, { arguments = "p.lua" })
    serving.await_count(server, "p", 2)
    assert.equal("1\n3\n", space:read "p.out.jsonl")
    local letter = require("cjson").decode(server:must "dead list p")
    assert.same({ "{}", 3 }, { letter.bytes, letter.script_line })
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
