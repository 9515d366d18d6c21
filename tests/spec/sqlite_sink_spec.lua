-- What is particular to the SQLite sink.
local databases = require "tests.support.databases"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("the SQLite sink", function()
  local space, db

  before_each(function()
    space = Workspace.new()
    db = databases.sqlite():database(space)
  end)
  after_each(function() space:close() end)

  it("stores each kind of value, and rounds no integer", function()
    db:sql "CREATE TABLE t (i INTEGER, s TEXT, b BLOB, a)"
    space:write("in.jsonl", table.concat({
      '{"i":-9223372036854775808,"s":18446744073709551615,"b":"A","a":{"z":[1.0,null]}}',
      '{"i":true,"s":1.50,"a":0.30000000000000004}', '{"i":9223372036854775808}', '{"a":18446744073709551615}\n',
    }, "\n"))
    db:script "input:to(database { table = 't' })"
    publishing.run(space, 3)
    assert.are.equal([[-9223372036854775808|'18446744073709551615'|X'41'|'{"z":[1.0,null]}']] .. "\n1|'1.50'|NULL|1\n"
      .. "~|NULL|NULL|'18446744073709551615'",
      db:sql "SELECT i, quote(s), quote(b), iif(typeof(a) = 'real', a = 0.1 + 0.2, quote(a)) FROM t")
    assert.matches('column "i": SQLite would round', publishing.letters(space)[1].message)
  end)

  it("deletes by a number from a column that has no type", function()
    db:sql "CREATE TABLE t (k PRIMARY KEY); INSERT INTO t VALUES (1), ('2'), (3), ('03')"
    space:write("in.jsonl", '1\n2\n"03"\n')
    db:script [[input:key_by(function(k) return k end):map(function() return neap.tombstone end)
      :to(database { table = "t", key = "k" })]]
    publishing.run(space, 0)
    assert.are.equal("3", db:sql "SELECT k FROM t")
  end)

  it("keeps just the good rows where the schema makes a failure undo more or less than its row", function()
    db:sql [[CREATE TABLE t (n UNIQUE ON CONFLICT ROLLBACK); INSERT INTO t VALUES (2);
      CREATE TRIGGER f AFTER INSERT ON t WHEN new.n = 4 BEGIN SELECT raise(FAIL, 'no four'); END]]
    space:write("in.jsonl", numbered(1, 5))
    db:script "input:to(database { table = 't' })"
    publishing.run(space, 3)
    assert.are.equal("1\n2\n3\n5", db:sql "SELECT n FROM t ORDER BY n")
    assert.are.equal(2, #publishing.letters(space))
  end)

  it("waits for its file, for room in it, and follows it when it is replaced", function()
    db:sql "CREATE TABLE t (n); CREATE TABLE ballast AS SELECT zeroblob(3000000)"
    space:shell "mv target.db later.db"
    space:write("in.jsonl", numbered(1, 3))
    db:script "input:to(database { table = 't' })"
    -- No file may grow past 2 MB, as if the disk were full.
    local child = space:spawn(("trap '' XFSZ; exec prlimit --fsize=2000000:unlimited %s run p.lua --data data --follow")
      :format(process.quote(space.binary)))
    publishing.await_log(child, "target.db: unable to open database file: No such file")
    space:shell "mv later.db target.db"
    publishing.await_log(child, "disk I/O error")
    space:shell(("prlimit --fsize=unlimited --pid %d"):format(child.pid))
    db:await("SELECT count(*) FROM t", "3")
    space:shell "cp target.db copy.db && mv copy.db target.db"
    space:append("in.jsonl", numbered(4, 5))
    db:await("SELECT count(*) FROM t", "5")
  end)

  it("refuses neap's own store, by any name", function()
    space:write("in.jsonl", numbered(1, 1))
    space:script "neap.from(neap.file 'in.jsonl'):to(neap.sqlite(neap.param 'path', { table = 'pipelines' }))"
    -- A second worker might load the script after the store is made, and be refused in other words.
    local refusal = publishing.run(space, 1, "--data data --workers 1 --set path=data/neap.db")
    assert.matches("part of a data directory", refusal)
    space:shell "ln -s data/neap.db link.db"
    assert.matches("neap's own store", publishing.run(space, 2, "--set path=link.db"))
    assert.matches("the path of a database file", publishing.run(space, 2, "--set path=file:data/neap.db"))
  end)
end)
