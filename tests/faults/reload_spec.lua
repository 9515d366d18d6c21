-- Reloads while events flow, while processes die, and while work is stuck.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local serving = require "tests.support.serving"
local trial = require "tests.faults.trial"

local KEYS = 50

-- Both stages mark each event with their version. `spare` changes the layout, so that the reload
-- cannot just swap the VMs.
local MARKING = [[
  local version, spare = neap.param("version", 0), neap.param("spare", false)
  local marked = neap.from(neap.file("p.in", { format = "lines" }))
    :map(function(line) return { id = tonumber(line), before = version } end)
    :key_by(function(e) return e.id % ]] .. KEYS .. [[ end)
    :process("counts", function(e, state)
      state.n = (state.n or 0) + 1
      return ("%d %d %d %d"):format(e.id, state.n, e.before, version)
    end)
    :to(neap.file("p.out", { format = "lines" }))
  if spare then marked:to(neap.null()) end]]

describe("a reload", function()
  local space, server, fed
  before_each(function()
    math.randomseed(tonumber(os.getenv "NEAP_SEED") or 1)
    space = Workspace.new()
    space:write("p.in", "")
    server, fed = Server.start(space, { arguments = "--workers 3" }), 0
  end)
  after_each(function() space:close() end)

  local function feed(count)
    local lines = {}
    for id = fed, fed + count - 1 do lines[#lines + 1] = id .. "\n" end
    fed = fed + count
    space:append("p.in", table.concat(lines))
  end

  local function load_of(version)
    return ("load p.lua --set version=%d --set spare=%s"):format(version, math.random(8) == 1)
  end

  -- Gives the number of versions that marked an event.
  local function check_marks()
    server:await("p", "to catch up", function(status)
      return status.sources[1] and status.sources[1].lag == 0
    end)
    serving.await_lines(space, "p", fed)
    assert.equal(0, server:stop().status)
    local counts, newest, versions, version_count, total = {}, {}, {}, 0, 0
    for id, n, before, after in space:read("p.out"):gmatch "(%d+) (%d+) (%d+) (%d+)\n" do
      local key, version = id % KEYS, tonumber(after)
      local count = (counts[key] or 0) + 1
      if tonumber(id) ~= key + (count - 1) * KEYS or tonumber(n) ~= count or before ~= after
        or version < (newest[key] or 0) then
        error(("event %d of key %d is: %s %s %s %s"):format(count, key, id, n, before, after))
      end
      if not versions[version] then version_count = version_count + 1 end
      counts[key], newest[key], versions[version], total = count, version, true, total + 1
    end
    assert.equal(fed, total)
    return version_count
  end

  it("loses and repeats nothing, a thousand times over, and gives each event one version", function()
    space:script(MARKING)
    server:must(load_of(0))
    local pid = server:status("p").pid
    for version = 1, 1000 do
      local load = server:start_command(load_of(version))
      feed(1500)
      process.sleep(math.random() * 0.01)
      feed(1500)
      assert.equal(0, load.finish().status, server:log():sub(-1000))
    end
    assert.equal(pid, server:status("p").pid)
    assert.is_true(check_marks() > 500)
  end)

  it("does so too if the server or the pipeline is killed during it", function()
    space:script(MARKING)
    server:must(load_of(0))
    for version = 1, 60 do
      local pid = server:await_state("p", "running").pid
      local load = server:start_command(load_of(version))
      feed(5000)
      process.sleep(math.random() * 0.04)
      if math.random(2) == 1 then
        process.signal(pid, "KILL")
        assert.equal(0, load.finish().status, server:log())
      else
        assert.equal(trial.KILLED, server:stop("KILL").status)
        load.finish()
        server = Server.start(space, { arguments = "--workers " .. math.random(3) })
      end
    end
    assert.is_true(check_marks() > 10)
  end)

  it("abandons work that is stuck, and does it again with the new script", function()
    local function script(step)
      space:script([[neap.pipeline { timeout = "1h" }
        neap.from(neap.file("p.in", { format = "lines" })):map(]] .. step .. [[)
          :key_by(function() return "all" end)
          :process("counts", function(line, state) state.n = (state.n or 0) + 1; return line .. " " .. state.n end)
          :to(neap.file("p.out", { format = "lines" }))]])
    end
    script "function(line) if line == 'b' then print 'stuck'; while true do end end; return line end"
    server:must "load p.lua"
    serving.feed(server, "p", "a", 1)
    space:append("p.in", "b\n")
    process.await("the loop", function() return server:log():find "stuck" end)
    script "string.upper"
    assert.matches("version 2", server:must "load p.lua")
    serving.feed(server, "p", "c", 3)
    assert.equal("a 1\nB 2\nC 3\n", space:read "p.out")
  end)
end)
