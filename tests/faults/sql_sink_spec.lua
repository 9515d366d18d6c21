local databases = require "tests.support.databases"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Server = require "tests.support.server"
local trial = require "tests.faults.trial"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

local KILLS, KILLS_PER_OUTAGE = 60, 15
local TOTALS = "SELECT count(*), count(DISTINCT n), coalesce(max(n), 0) FROM "

describe("the SQL sinks", function()
  local postgres, space, dbs

  setup(function() postgres = databases.postgres(true) end)
  teardown(function() postgres:close() end)
  before_each(function()
    space = Workspace.new()
    dbs = { postgres = postgres:database(space), sqlite = databases.sqlite():database(space) }
    space:write("in.jsonl", "")
  end)
  after_each(function() space:close() end)

  local function letter_lines(sink)
    local lines = {}
    for _, letter in ipairs(publishing.letters(space)) do
      lines[#lines + 1] = letter.sink == sink and letter.line or nil
    end
    table.sort(lines)
    return lines
  end

  for _, point in ipairs(trial.points "^outbox%.") do
    for _, kind in ipairs { "sqlite", "postgres" } do
      it(("leave each row or its dead letter once in %s after crashes at %s"):format(kind, point), function()
        dbs[kind]:sql "CREATE TABLE t (n integer CHECK (n % 20 <> 11))"
        dbs[kind]:script "input:to(database { table = 't', name = 'out' })"
        for round = 0, 2 do
          space:append("in.jsonl", numbered(20 * round + 1, 20 * round + 20))
          publishing.run(space, trial.KILLED, nil, { env = { NEAP_FAULT = point .. ":1" } })
        end
        trial.assert_finished(space:neap "run p.lua --data data")
        assert.are.equal("57|57|60", dbs[kind]:sql(TOTALS .. "t"))
        assert.are.same({ 11, 31, 51 }, letter_lines "out")
      end)
    end
  end

  it("hold each row once through random kills of neap and of the server", function()
    for _, db in pairs(dbs) do db:sql "CREATE TABLE t (n integer CHECK (n % 997 <> 0)); CREATE TABLE s (n integer)" end
    dbs.postgres:script [[
      for i, make in ipairs { database, function(options) return neap.sqlite("target.db", options) end } do
        input:to(make { table = "t", name = i == 1 and "postgres" or "sqlite" })
        input:to(make { statement = "INSERT INTO s VALUES ($1)", params = { "n" } })
      end]]
    math.randomseed(trial.SEED)
    local feeder = publishing.feeder(space)
    -- Kills fall on work under way only if the run has got as far as publishing.
    local function await_rows()
      local before = dbs.postgres:sql(TOTALS .. "t")
      process.await("more rows", function() return feeder.run(0.01) or dbs.postgres:sql(TOTALS .. "t") ~= before end)
    end
    for round = 1, KILLS do
      local child = space:start("run p.lua --data data --follow --workers " .. math.random(3))
      if round % 3 == 0 then await_rows() end
      feeder.run(math.random() * 0.12)
      if round % KILLS_PER_OUTAGE == 0 then
        postgres:kill()
        feeder.run(0.05)
        postgres:restart()
        await_rows()
      end
      child:signal "KILL"
      assert.are.equal(trial.KILLED, child.finish().status, child.err())
    end
    space:append("in.jsonl", numbered(feeder.count + 1, feeder.count + 1))
    feeder.count = feeder.count + 1
    trial.assert_finished(space:neap "run p.lua --data data")

    local refused = {}
    for n = 997, feeder.count, 997 do refused[#refused + 1] = n end
    for kind, db in pairs(dbs) do
      assert.are.equal(("%d|%d|%d"):format(feeder.count, feeder.count, feeder.count), db:sql(TOTALS .. "s"))
      assert.matches(("^%d|%d|"):format(feeder.count - #refused, feeder.count - #refused), db:sql(TOTALS .. "t"))
      assert.are.same(refused, letter_lines(kind))
    end
  end)

  it("let the other sinks, checkpoints, reloads and a stop go on while the server is down", function()
    local function write_version(version)
      dbs.postgres:script(([[input:process("counts", function(_, state)
        state.n = (state.n or 0) + 1
        return { n = state.n, version = %d }
      end):to(database { table = "t" }):to(neap.sqlite("target.db", { table = "t" }))]]):format(version))
    end
    local function await_waiting(server, count)
      return server:await("p", "to have a backlog", function(status)
        for _, box in ipairs(status.outboxes) do
          if box.waiting == count and box.failing == 1 then return true end
        end
      end)
    end
    for _, db in pairs(dbs) do db:sql "CREATE TABLE t (n integer, version integer)" end
    write_version(1)
    space:append("in.jsonl", numbered(1, 1))
    local server = Server.start(space, { arguments = "p.lua" })
    dbs.postgres:await("SELECT count(*) FROM t", "1")
    postgres:kill()
    space:append("in.jsonl", numbered(2, 2))
    await_waiting(server, 1)
    server:await("p", "to name the cause", function(status)
      return status.troubles[1].message:find "127.0.0.1.*Connection refused"
    end)
    for version = 2, 3 do
      write_version(version)
      assert.matches("version " .. version, server:must "load p.lua")
    end
    space:append("in.jsonl", numbered(3, 3))
    dbs.sqlite:await("SELECT count(*) FROM t", "3")
    assert.matches('"n":3', server:must "get p counts")
    local shown = server:must "status p --json" .. server:call("GET", "/metrics").body
    local stopped = server:stop()
    assert.are.equal(0, stopped.status)
    assert.matches("postgres:t: its outbox keeps 2 undelivered events", stopped.err)

    await_waiting(Server.start(space), 2)
    postgres:restart()
    for _, db in pairs(dbs) do db:await("SELECT * FROM t ORDER BY n", "1|1\n2|1\n3|3") end
    assert.is_nil((shown .. stopped.err .. space:shell "cat data/neap.db*"):find(postgres.password, 1, true))
  end)
end)
