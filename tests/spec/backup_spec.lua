-- neap backup.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local cjson = require "cjson"
local serving = require "tests.support.serving"

describe("neap backup", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("gives a store whose state and positions agree, while a pipeline commits", function()
    space:script [[neap.from(neap.tick "1ms"):key_by(function() return "all" end)
      :process("counts", function(tick, state)
        state.n, state.last = (state.n or 0) + 1, tick.n
      end):to(neap.null())]]
    local server = Server.start(space, { arguments = "p.lua" })
    server:await("p", "to commit", function(status) return status.checkpoints > 5 end)
    space:shell "mkdir restored"
    server:must "backup restored/neap.db"
    server:stop()
    assert.equal("600 neap.db\n", space:shell "cd restored && stat -c '%a %n' *")
    assert.equal("ok\n", space:shell "sqlite3 restored/neap.db 'PRAGMA integrity_check'")
    server = Server.start(space, { data = "restored" })
    server:await("p", "to go on", function(status) return status.events_in > 0 end)
    server:stop()
    local state = cjson.decode(server:must "get p counts all")
    assert.is_true(state.n > 1)
    assert.equal(state.last, state.n)
  end)

  it("needs no server, and replaces nothing", function()
    serving.counting(space, "p", "v1")
    space:append("p.in", "a\n")
    assert.equal(0, space:neap("run p.lua --data data").status)
    space:shell "echo precious > kept && ln -s nowhere link && touch old.db-wal"
    for path, complaint in pairs {
      kept = "kept exists",
      link = "link exists",
      data = "data exists",
      ["old.db"] = "old.db-wal exists",
      ["data/neap.db"] = "part of a data directory",
      ["data/neap.db-journal"] = "part of a data directory",
      ["absent/copy.db"] = "cannot write absent/copy.db",
    } do
      local result = space:neap("backup --data data " .. path)
      assert.equal(1, result.status)
      assert.matches(complaint, result.err, 1, true)
    end
    assert.equal("precious\n", space:read "kept")
    space:shell "mkdir file:copy"
    assert.equal(0, space:neap("backup --data data file:copy/neap.db").status)
    assert.equal('{"n":1}\n', space:neap("get p counts all --data file:copy").out)
    assert.equal("", space:shell "find . -name '*partial*'")
  end)

  it("makes nothing if there is no store", function()
    local result = space:neap "backup copy.db"
    assert.equal(1, result.status)
    assert.matches("there is no neap data in .neap", result.err, 1, true)
    assert.equal("", space:shell "ls -A")
  end)
end)
