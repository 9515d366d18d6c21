-- What is particular to the PostgreSQL sink.
local databases = require "tests.support.databases"
local publishing = require "tests.support.publishing"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("the PostgreSQL sink", function()
  local server, space, db

  setup(function() server = databases.postgres() end)
  teardown(function() server:close() end)
  before_each(function()
    space = Workspace.new()
    db = server:database(space)
  end)
  after_each(function() space:close() end)

  local function messages()
    local found = {}
    for _, letter in ipairs(publishing.letters(space)) do found[letter.line] = letter.message end
    return found
  end

  -- A column's type, a value, and how it is stored or, in a table, why it is not.
  local CASES = {
    { "bigint", "-9223372036854775808", "-9223372036854775808" },
    { "bigint", "9223372036854775808", { "out of range" } },
    { "numeric", "340282366920938463463374607431768211455.10", "340282366920938463463374607431768211455.10" },
    { "integer", "7.0", "7" }, { "integer", "7.5", { "invalid input" } }, { "integer", '"12"', "12" },
    { "float8", "0.30000000000000004", "0.30000000000000004" }, { "boolean", "false", "f" },
    { "text", "1.50", "1.50" }, { "text", '{"b":[1],"a":"\\n"}', '{"b":[1],"a":"\\n"}' }, { "text", '"\\\\N"', "\\N" },
    { "varchar(3)", '"abcd"', { "too long" } }, { "char(3)", '"abc"', "abc" }, { "short", '"abcd"', { "too long" } },
    { "moment", "1700000000007", "2023-11-14 22:13:20.007+00" },
    { "timestamptz", '"2023-11-14T23:13:20+01:00"', "2023-11-14 22:13:20+00" },
    { "timestamptz", "1700000000", { "looks like epoch seconds" } },
    { "timestamp", '"2023-11-14T23:13:20.000123+01:00"', "2023-11-14 22:13:20.000123" },
    { "date", "1700000000000", "2023-11-14" }, { "mood", '"glad"', "glad" }, { "mood[]", '["glad"]', "{glad}" },
    { "jsonb", '{"n":18446744073709551615,"s":"\\\\"}', '{"n": 18446744073709551615, "s": "\\\\"}' },
    { "text[]", '["a,b",null,"NULL","\\"\\\\}",""]', '{"a,b",NULL,"NULL","\\"\\\\}",""}' },
    { "integer[]", "[[1,2],[3,4]]", "{{1,2},{3,4}}" }, { "integer[]", "{}", "{}" },
    { "jsonb[]", '[[1],"s"]', '{[1],"\\"s\\""}' }, { "bytea", '"\\\\x41"', "\\x5c783431" },
    { "tsvector", '"\'"', { "syntax error" } },
  }

  for _, way in ipairs { "table", "upsert", "statement" } do
    it("gives each type of column its values, by " .. way, function()
      local columns, names, places, lines = {}, {}, {}, {}
      for i, case in ipairs(CASES) do
        columns[i], names[i], places[i] = ("c%d %s"):format(i, case[1]), ("'c%d'"):format(i), "$" .. i + 1
        lines[i] = ('{"n":%d,"c%d":%s}\n'):format(i, i, case[2])
      end
      db:sql(("CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN short AS varchar(3); "
        .. "CREATE DOMAIN moment AS timestamptz; CREATE TABLE t (n integer PRIMARY KEY, %s)")
        :format(table.concat(columns, ", ")))
      space:write("in.jsonl", table.concat(lines))
      db:script(("input:to(database { %s })"):format(({
        table = ("table = '%s.t'"):format(db.schema), upsert = "table = 't', key = 'n'",
        statement = ("statement = 'INSERT INTO t VALUES ($1, %s)', params = { 'n', %s }")
          :format(table.concat(places, ", "):gsub("$16,", "$16::timestamptz,"), table.concat(names, ", ")),
      })[way]))
      publishing.run(space, 3)
      local refusals, queries, expected = messages(), {}, {}
      for i, case in ipairs(CASES) do
        if type(case[3]) == "table" then
          assert.matches(case[3][1], refusals[i] or "no letter for " .. case[2])
        else
          assert.is_nil(refusals[i])
          queries[#queries + 1], expected[#expected + 1] = ("SELECT c%d FROM t WHERE n = %d;"):format(i, i), case[3]
        end
      end
      assert.are.equal(table.concat(expected, "\n"), db:sql(table.concat(queries)))
    end)
  end

  it("shows a trigger each change in order, and takes its verdict on a row", function()
    db:sql [[CREATE TABLE t (k integer PRIMARY KEY, v integer); CREATE TABLE seen (id serial, what text);
      CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF new.v = 13 THEN RAISE 'unlucky' USING ERRCODE = 'ZZ001'; END IF;
        INSERT INTO seen (what) VALUES (concat(tg_op, new.v)); RETURN NULL; END $$;
      CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()]]
    space:write("in.jsonl", "1\n2\n0\n3\n13\n4\n")
    db:script [[input:key_by(function() return 1 end)
      :map(function(v) return v == 0 and neap.tombstone or { k = 1, v = v } end)
      :to(database { table = "t", key = "k" })]]
    publishing.run(space, 3)
    assert.are.equal("INSERT1 UPDATE2 DELETE INSERT3 UPDATE4",
      db:sql "SELECT string_agg(what, ' ' ORDER BY id) FROM seen")
    assert.are.same({ [5] = "unlucky (SQLSTATE ZZ001)" }, messages())
  end)

  it("keeps the order of changes whose keys are spelled differently", function()
    db:sql "CREATE TABLE t (k integer PRIMARY KEY, v integer)"
    space:write("in.jsonl", '{"k":"01","v":1}\n{"k":1}\n{"k":2,"v":1}\n{"k":"+2","v":2}\n')
    db:script [[input:key_by(function(e) return e.k end):map(function(e) return e.v and e or neap.tombstone end)
      :to(database { table = "t", key = "k" })]]
    publishing.run(space, 0)
    assert.are.equal("2|2", db:sql "SELECT * FROM t")
  end)

  it("waits for rights, needs none to create tables, and obeys a row policy", function()
    local role = db.schema
    db:sql(([[CREATE ROLE %s LOGIN PASSWORD 'a b@c'; GRANT USAGE ON SCHEMA %s TO %s; CREATE TABLE t (n integer);
      ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t WITH CHECK (n <> 2)]]):format(role, role, role))
    space:write("url", (db.url:gsub("//.-@", "//" .. role .. "@")))
    space:write("in.jsonl", numbered(1, 3))
    db:script "input:to(database { table = 't', password = 'a b@c' })"
    local child = space:start "run p.lua --data data"
    publishing.await_log(child, "cannot create the table neap_outbox")
    db:sql([[CREATE TABLE neap_outbox (id text PRIMARY KEY, pipeline text NOT NULL, sink text NOT NULL,
      epoch bigint NOT NULL, delivered bigint NOT NULL); GRANT ALL ON neap_outbox TO ]] .. role)
    publishing.await_log(child, "permission denied for table t")
    db:sql("GRANT INSERT ON t TO " .. role)
    assert.are.equal(3, child.finish().status)
    assert.are.equal("1\n3", db:sql "SELECT n FROM t ORDER BY n")
    assert.matches("row%-level security", messages()[2])
  end)

  it("waits out a deadlock, and the error of a full disk", function()
    db:sql [[CREATE TABLE t (n integer PRIMARY KEY); CREATE TABLE fullness ();
      CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF EXISTS (SELECT FROM fullness) THEN RAISE disk_full; END IF; RETURN new; END $$;
      CREATE TRIGGER fail BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail()]]
    -- The sink's session is the one to find the deadlock, and so to lose.
    space:write("url", db.url .. "%20-cdeadlock_timeout%3D2s&application_name=" .. db.schema)
    local release = db:hold "SET deadlock_timeout = '1h'; BEGIN; INSERT INTO t VALUES (2)"
    space:write("in.jsonl", numbered(1, 3))
    db:script "input:to(database { table = 't' })"
    local child = space:start "run p.lua --data data"
    db:await(("SELECT wait_event_type FROM pg_stat_activity WHERE application_name = '%s'"):format(db.schema), "Lock")
    db:sql "INSERT INTO fullness DEFAULT VALUES"
    assert.are.equal(0, release("LOCK t; ROLLBACK").status)
    publishing.await_log(child, "deadlock detected")
    publishing.await_log(child, "SQLSTATE 53100")
    db:sql "DELETE FROM fullness"
    assert.are.equal(0, child.finish().status)
    assert.are.equal("1\n2\n3", db:sql "SELECT n FROM t ORDER BY n")
  end)

  it("waits for the commit of a killed run, and does not repeat its rows", function()
    db:sql "CREATE TABLE t (n integer)"
    space:write("in.jsonl", numbered(1, 3))
    db:script "input:to(database { table = 't' })"
    publishing.run(space, 128 + 9, nil, { env = { NEAP_FAULT = "outbox.sent:1" } })
    -- This session stands for one whose COMMIT is still on its way.
    local release = db:hold "BEGIN; UPDATE neap_outbox SET delivered = 3; INSERT INTO t VALUES (1), (2), (3)"
    space:write("url", db.url .. "&application_name=" .. db.schema)
    local child = space:start "run p.lua --data data"
    db:await(("SELECT wait_event_type FROM pg_stat_activity WHERE application_name = '%s'"):format(db.schema), "Lock")
    release "COMMIT"
    assert.are.equal(0, child.finish().status)
    assert.are.equal("3", db:sql "SELECT count(*) FROM t")
  end)
end)
