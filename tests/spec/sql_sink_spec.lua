-- What the SQLite and PostgreSQL sinks have in common.
local databases = require "tests.support.databases"
local publishing = require "tests.support.publishing"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

local CHANGES = "input:key_by(function(e) return %s end):map(function(e) return e.gone and neap.tombstone or e end)"
local NASTY = [['); DROP TABLE t; -- " \. \N $1 ? %s]] .. "\n\t\r\\.\né"

local function hex(text)
  return (text:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end))
end

for _, kind in ipairs { "sqlite", "postgres" } do
  describe("the " .. kind .. " sink", function()
    local server, space, db
    local BYTES = kind == "sqlite" and "blob" or "bytea"
    local HEX = kind == "sqlite" and "lower(hex(%s))" or "encode(%s, 'hex')"
    local TEXT_HEX = kind == "sqlite" and HEX or HEX:format "convert_to(%s, 'UTF8')"

    setup(function() server = databases[kind]() end)
    teardown(function() server:close() end)
    before_each(function()
      space = Workspace.new()
      db = server:database(space)
    end)
    after_each(function() space:close() end)

    local function run(status, body, ...)
      space:write("in.jsonl", table.concat({ ... }, "\n") .. "\n")
      db:script(body)
      return publishing.run(space, status)
    end

    -- One pattern for each dead letter, by its line.
    local function assert_letters(patterns)
      for _, letter in ipairs(publishing.letters(space)) do
        assert.matches(patterns[letter.line] or "no letter for line " .. letter.line, letter.message)
        patterns[letter.line] = nil
      end
      assert.are.same({}, patterns)
    end

    it("inserts each event once, with absent members as NULL, and goes on in the next run", function()
      db:sql "CREATE TABLE t (n integer, note text DEFAULT 'unused', userId text)"
      run(0, "input:to(database { table = 't' })", '{"n":1,"note":"a"}', '{"note":null,"n":2,"userId":"u"}', "{}")
      space:append("in.jsonl", '{"n":4,"note":"","n":5}\n')
      publishing.run(space, 0)
      assert.are.equal("~|~|~\n1|a|~\n2|~|u\n5||~", db:sql "SELECT * FROM t ORDER BY n NULLS FIRST")
      assert.matches("^p|" .. kind .. ":.*t|4$", db:sql "SELECT pipeline, sink, delivered FROM neap_outbox")
      publishing.run(space, 0, "")
      assert.are.equal("8|1", db:sql "SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM neap_outbox)")
    end)

    it("leaves a column that cannot be NULL to its default, which an update keeps", function()
      db:sql(("CREATE TABLE t (id %s PRIMARY KEY, k text UNIQUE, qty integer NOT NULL DEFAULT 7, note text)")
        :format(kind == "sqlite" and "integer" or "serial"))
      run(0, "input:to(database { table = 't', key = 'k' })",
        '{"k":"a","note":"x"}', '{"k":"b","qty":1}', '{"k":"a","qty":2}', '{"k":"b","note":"y"}')
      assert.are.equal("1|a|2|~\n2|b|1|y", db:sql "SELECT * FROM t ORDER BY k")
    end)

    local TWINS = {
      { "a number", "k integer PRIMARY KEY", "'k'", "e.k" },
      { "two columns", "k integer, j text, PRIMARY KEY (j, k)", "{ 'j', 'k' }", "{ e.j, e.k }" },
      { "a text, with a second index", "k text PRIMARY KEY, j text, UNIQUE (j, k)", "'k'", "e.k" },
      { "a decimal", "k numeric PRIMARY KEY", "'k'", "e.k" },
    }
    for _, case in ipairs(TWINS) do
      it("upserts and deletes as if each change came alone, by " .. case[1], function()
        db:sql(("CREATE TABLE t (v integer CHECK (v >= 0), %s)"):format(case[2]))
        math.randomseed(tonumber(os.getenv "NEAP_SEED") or 1)
        local lines, rows, refused, expected = {}, {}, {}, {}
        for line = 1, 2000 do
          local k, is_gone, is_bad = math.random(150), math.random(4) == 1, math.random(300) == 1
          lines[line] = ('{"k":%d,%s%s}'):format(k, case[2]:find "j text" and '"j":"x\\"",' or "",
            is_gone and '"gone":true' or '"v":' .. (is_bad and -line or line))
          if is_bad and not is_gone then refused[line] = "constraint" else rows[k] = not is_gone and line end
        end
        run(3, CHANGES:format(case[4]) .. (":to(database { table = 't', key = %s })"):format(case[3]), unpack(lines))
        for k = 1, 150 do expected[#expected + 1] = rows[k] and k .. "|" .. rows[k] or nil end
        assert.are.equal(table.concat(expected, "\n"), db:sql "SELECT k, v FROM t ORDER BY CAST(k AS integer)")
        assert_letters(refused)
      end)
    end

    it("makes one dead letter of each row that cannot go in, and replays it", function()
      db:sql [[CREATE TABLE parents (id integer PRIMARY KEY); INSERT INTO parents VALUES (1);
        CREATE TABLE t (n integer NOT NULL UNIQUE CHECK (n <> 13),
          parent integer REFERENCES parents DEFERRABLE INITIALLY DEFERRED)]]
      run(3, "input:map(function(e) return e == 0 and neap.tombstone or e end):to(database { table = 't' })",
        numbered(1, 500) .. '{"n":7}', '{"parent":1}', '{"n":501,"extra":1}', '{"n":502,"extra":null,"parent":1}',
        "[1]", "0", '{"n":503,"parent":2}', '{"n":504,"N":505}', '{"n":506}')
      assert.are.equal("501|501", db:sql "SELECT count(*), count(DISTINCT n) FROM t")
      assert_letters {
        [13] = "constraint", [501] = "constraint", [502] = "constraint", [503] = 'member "extra" has no column',
        [505] = "must be an object", [506] = "no `key` to delete by", [507] = "constraint", [508] = "same column",
      }
      db:sql "ALTER TABLE t ADD extra integer; INSERT INTO parents VALUES (2)"
      publishing.run(space, 3, "--data data --replay")
      assert.are.equal("501|~|1\n503|2|~", db:sql "SELECT * FROM t WHERE n IN (501, 503) ORDER BY n")
    end)

    it("writes only the `columns`, and refuses a row or a tombstone without its key", function()
      db:sql "CREATE TABLE t (k integer PRIMARY KEY, v text, kept text); INSERT INTO t VALUES (1, 'a', 'mine')"
      run(3, "input:map(function(e) return e.gone and neap.tombstone or e end)"
        .. ":to(database { table = 't', key = 'k', columns = { 'v' } })",
        '{"k":1,"v":"b","kept":"no","other":1}', '{"v":"c"}', '{"gone":true}')
      assert.are.equal("1|b|mine", db:sql "SELECT * FROM t")
      assert_letters { [2] = 'no value for the key column "k"', [3] = "tombstone with no key" }
      assert.matches("could be overwritten; %-%-force", publishing.run(space, 3, "--data data --replay"))
    end)

    it("deletes by a key that is an object of the key columns", function()
      db:sql [[CREATE TABLE t (a integer, b text, PRIMARY KEY (a, b)); CREATE TABLE u (b text PRIMARY KEY);
        INSERT INTO t VALUES (1, 'x"'), (2, 'y'); INSERT INTO u VALUES ('x"'), ('y'), ('{"c":"y"}')]]
      run(3, [[local keyed, gone = input:key_by(function(e) return e end), function() return neap.tombstone end
        keyed:filter(function(e) return e.a end):map(gone):to(database { table = "t", key = { "b", "a" } })
        keyed:map(gone):to(database { table = "u", key = "b" })]],
        '{"a":1,"b":"x\\""}', '{"b":"x\\""}', '{"c":"y"}', '{"a":2}', '{"a":2,"b":"y","c":0}')
      assert.are.same({ "2|y", "y" }, { db:sql "SELECT * FROM t", db:sql "SELECT * FROM u" })
      assert_letters { [4] = "not a list of 2 values", [5] = "not a list of 2 values" }
    end)

    for _, key in ipairs { "nil", "NASTY" } do
      it("keeps quotes, line ends, NULs and SQL as data, in values and names, with key = " .. key, function()
        local name = '"' .. NASTY:gsub('"', '""') .. '"'
        db:sql(("CREATE TABLE %s (%s text PRIMARY KEY, b %s); CREATE TABLE t (n integer)"):format(name, name, BYTES))
        run(key == "nil" and 3 or 0, ([[local NASTY = %q
          input:key_by(function(e) return NASTY .. e.n end):map(function(e, meta)
            return e.gone and neap.tombstone or { [NASTY] = meta.key, b = e.n == 1 and "\0\255\128" .. NASTY or "" }
          end):to(database { table = NASTY, key = %s })]]):format(NASTY, key),
          '{"n":1}', '{"n":2}', '{"n":3}', '{"n":3,"gone":true}')
        assert.are.equal(("%s|%s\n%s|"):format(hex(NASTY .. 1), hex("\0\255\128" .. NASTY), hex(NASTY .. 2))
          .. (key == "nil" and "\n" .. hex(NASTY .. 3) .. "|" or ""),
          db:sql(("SELECT %s, %s FROM %s ORDER BY 1"):format(TEXT_HEX:format(name), HEX:format "b", name)))
        assert.are.equal("0", db:sql "SELECT count(*) FROM t")
      end)
    end

    it("never cuts a text or a name at a NUL", function()
      db:sql "CREATE TABLE t (a text)"
      run(3, "input:to(database { table = 't' })", [[{"a":"x\u0000y"}]], [[{"a\u0000b":"z"}]])
      assert.are.equal(kind == "sqlite" and "780079" or "", db:sql(("SELECT %s FROM t"):format(TEXT_HEX:format "a")))
      assert_letters { kind == "postgres" and "cannot hold a NUL" or nil, "has no column" }
    end)

    it("runs a statement for each event, and another for each tombstone", function()
      db:sql "CREATE TABLE t (k integer PRIMARY KEY, total bigint, note text)"
      run(3, CHANGES:format "e.k" .. [[:to(database {
        statement = "INSERT INTO t (note, k, total) VALUES ($3, $1, $2) ON CONFLICT (k) DO UPDATE "
          .. "SET total = coalesce(t.total, 0) + $2, note = $3 || '?$9'; -- the end",
        params = function(e, meta) return e.bad or { meta.key, e.add, e.note } end,
        delete = "DELETE FROM t WHERE k = $1",
      })]], '{"k":1,"add":9007199254740993}', '{"k":2,"note":"a"}', '{"k":1,"add":2,"note":"\'); --"}', '{"k":3}',
        '{"k":3,"gone":true}', '{"k":"x"}', '{"k":4,"bad":[1,2,3,4]}', '{"k":4,"bad":{"a":1}}')
      assert.are.equal("1|9007199254740995|'); --?$9\n2|~|a", db:sql "SELECT * FROM t ORDER BY k")
      assert_letters { [6] = "type", [7] = "4 values, but the statement takes 3", [8] = "must return a list" }
    end)

    it("takes a statement's values from named members, or from a list", function()
      db:sql "CREATE TABLE t (a integer, b text)"
      run(0, [[input:to(database { statement = "INSERT INTO t VALUES ($1, $2)", params = { "n", "s" } })
        input:map(function(e) return { -e.n } end):to(database { statement = "INSERT INTO t (a) VALUES ($1)" })]],
        '{"s":"\\"","n":1,"other":2}', '{"n":2}')
      assert.are.equal('-2|~\n-1|~\n1|"\n2|~', db:sql "SELECT * FROM t ORDER BY a")
    end)

    it("waits for a table, an index and a lock, and loses nothing", function()
      space:write("in.jsonl", numbered(1, 3))
      db:script "input:to(database { table = 't', key = 'n' })"
      local child = space:start "run p.lua --data data --follow"
      publishing.await_log(child, 'there is no table "t"')
      db:sql "CREATE TABLE t (n integer)"
      publishing.await_log(child, "ON CONFLICT")
      db:sql "CREATE UNIQUE INDEX i ON t (n)"
      db:await("SELECT count(*) FROM t", "3")
      local release = db:hold(kind == "sqlite" and "BEGIN IMMEDIATE" or "BEGIN; LOCK t")
      space:append("in.jsonl", numbered(4, 5))
      publishing.await_log(child, "another")
      child:signal "TERM"
      assert.are.equal(0, child.finish().status)
      release "COMMIT"
      publishing.run(space, 0)
      assert.are.equal("5", db:sql "SELECT count(*) FROM t")
    end)

    for options, trouble in pairs {
      ["table = 't', key = 'm'"] = 'has no column "m", which `key` names',
      ["statement = 'INSERT INTO t VALUES ($1) oops', params = { 'n' }"] = "syntax error",
      ["statement = 'INSERT INTO t VALUES ($1)', params = { 'n', 'm' }"] = "takes 1 values, but `params` names 2",
      ["statement = 'DELETE FROM t; DROP TABLE t'"] = kind == "sqlite" and "exactly one" or "multiple commands",
    } do
      it("blames no event for " .. options, function()
        db:sql "CREATE TABLE t (n integer)"
        space:write("in.jsonl", numbered(1, 3))
        db:script(("input:to(database { name = 'out', %s })"):format(options))
        local child = space:start "run p.lua --data data"
        publishing.await_log(child, trouble)
        child:signal "TERM"
        assert.matches("keeps 3 undelivered events", child.finish().err)
      end)
    end

    it("stops if the target is ahead of the data directory", function()
      db:sql "CREATE TABLE t (n integer)"
      run(0, "input:to(database { table = 't' })", '{"n":1}')
      space:shell "cp -R data old"
      space:append("in.jsonl", numbered(2, 3))
      publishing.run(space, 0)
      assert.matches("the data directory is an old copy", publishing.run(space, 1, "--data old"))
      assert.are.equal("3", db:sql "SELECT count(*) FROM t")
    end)

    it("refuses wrong options at load", function()
      for options, message in pairs {
        [""] = "needs either `table` or `statement`",
        ["table = 't', params = { 'a' }"] = "`params` goes with `statement`",
        ["table = 't\\0x'"] = "`table` holds a NUL",
        ["table = 't', key = { 'a', 'a' }"] = '`key` has "a" twice',
        ["table = 't', format = 'csv'"] = "rows have no `format`",
        ["table = 'neap_outbox'"] = "is neap's own",
      } do
        db:script(("input:to(database { %s })"):format(options))
        assert.matches(message, publishing.run(space, 2), nil, true)
      end
    end)
  end)
end
