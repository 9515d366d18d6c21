local cjson = require "cjson"
local databases = require "tests.support.databases"
local publishing = require "tests.support.publishing"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"

for _, kind in ipairs { "sqlite", "postgres" } do
  describe("the " .. kind .. " client", function()
    local server, space, db
    local function either(for_sqlite, for_postgres) return kind == "sqlite" and for_sqlite or for_postgres end
    local AMONG = either("IN ( /* ? */ $1 )", "= ANY($1)")

    setup(function() server = databases[kind]() end)
    teardown(function() server:close() end)
    before_each(function()
      space = Workspace.new()
      db = server:database(space)
      db:sql(("CREATE TABLE t (id bigint, name text, data %s)"):format(either("blob", "bytea")))
    end)
    after_each(function() space:close() end)

    -- Runs a function's body for one event, and gives its result as JSON.
    local function evaluate(body, options)
      space:write("in.jsonl", "1\n")
      db:script(([[local db = database(%s)
        local function failure(...) return (select(2, pcall(db.query, db, ...))) end
        input:enrich(function() %s end):to(neap.file "out.jsonl")]]):format(options or "", body))
      publishing.run(space, 0, "")
      return (space:read("out.jsonl"):gsub("\n$", ""))
    end

    it("gives rows with their columns in order, exact integers and nulls", function()
      db:sql "INSERT INTO t VALUES (9223372036854775807, NULL, NULL), (-1, 'a\"\né', NULL)"
      assert.are.equal('[[{"name":"a\\"\\né","id":-1,"f":0.5},{"name":null,"id":9223372036854775807,"f":0.5}],'
        .. '0,true,true,true,[]]', evaluate [[
        local rows, changed = db:query "SELECT name, id, 0.5 AS f FROM t ORDER BY id"
        return { rows, changed, rows[2].name == nil, neap.is_null(rows[2], "name"),
          rows[2].id == neap.int "9223372036854775807", (db:query "SELECT * FROM t WHERE id = 0") }]])
    end)

    it("binds every value, and counts the rows that it changes", function()
      assert.are.equal('[2,true,true,null,""]', evaluate [[
        local text, bytes, long = "'); DROP TABLE t; -- \n\\ $1 ?", "\0\255'\\x", neap.int "9007199254740993"
        local _, changed = db:query("INSERT INTO t (data, name, id) VALUES ($3, $2, $1), ($5, $4, 0)",
          long, text, bytes, nil, "")
        local row = db:query("SELECT * FROM t WHERE id = $1", long)[1]
        local other = db:query("SELECT * FROM t WHERE id = 0")[1]
        return { changed, row.name == text, row.data == bytes, other.name or neap.null, other.data }]])
    end)

    it("takes a list of any length, so that one query serves a batch", function()
      db:sql [[WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 999)
        INSERT INTO t (id, name) SELECT n, '"{,' || n FROM s]]
      space:write("in.jsonl", publishing.numbered(1, 1000))
      db:script(([[local db = database()
        input:map_batch(function(events)
          local ids, names, by_id = {}, {}, {}
          for i, e in ipairs(events) do ids[i], names[i] = e.n, '"{,' .. e.n end
          for _, row in ipairs(db:query("SELECT * FROM t WHERE id %s", ids)) do by_id[row.id] = row.name end
          assert(#db:query("SELECT id FROM t WHERE name %s", names) == #events - (ids[#ids] == 1000 and 1 or 0))
          assert(#db:query("SELECT id FROM t WHERE id %s", {}) == 0)
          for i, e in ipairs(events) do events[i] = by_id[e.n] == names[i] and e end
          return events
        end, { count = 333 }):to(neap.file "out.jsonl")]]):format(AMONG, AMONG, AMONG))
      publishing.run(space, 0)
      assert.are.equal(publishing.numbered(1, 999), space:read "out.jsonl")
    end)

    it("names each mistake, and leaves its connection fit for the next query", function()
      local found = cjson.decode(evaluate(([[return {
        failure "SELECT * FROM missing", failure "SELECT id FROM t WHERE id = $1", failure "BEGIN",
        failure "SELECT 1; DROP TABLE t", failure "SELECT 1 AS a, 2 AS a", failure "SELECT 1\0", failure " ",
        failure %q,
        failure "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s) SELECT %s AS wide FROM s",
        db:query("SELECT count(*) AS n FROM t")[1].n,
      }]]):format(either("ATTACH 'other.db' AS other", "COPY t FROM STDIN"), either("hex(zeroblob(500000))",
        "repeat('x', 1000000)")), "{ connections = 1 }"))
      for i, pattern in ipairs {
        "missing", "takes 1 value, but got 0", "cannot begin or end a transaction",
        either("exactly one", "multiple commands"), 'two columns named "a"', "no NUL", "exactly one",
        either("too many attached", "no COPY"), "over 64 MiB",
      } do
        assert.matches(pattern, found[i])
      end
      assert.are.equal(0, found[10])
    end)

    it("cuts off a query at its `timeout`", function()
      assert.matches("timed out", evaluate([[
        db:query "SELECT 1"
        return failure "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n FROM s) SELECT count(*) FROM s"]],
        "{ timeout = '200ms', retries = 0 }"))
    end)

    it("follows a change to a table, and outlasts more statements than it keeps", function()
      assert.are.equal('[{"id":1,"name":null,"data":null,"more":7}]', evaluate([[
        for i = 1, 130 do assert(db:query("SELECT " .. i % 110 .. " AS n")[1].n == i % 110) end
        db:query "INSERT INTO t (id) VALUES (1)"
        db:query "SELECT * FROM t"
        db:query "ALTER TABLE t ADD more integer DEFAULT 7"
        return (db:query "SELECT * FROM t")]], "{ connections = 1 }"))
    end)

    if kind == "sqlite" then
      it("waits for its file and for a lock, and refuses neap's own store", function()
        local release = db:hold "BEGIN EXCLUSIVE; INSERT INTO t (id) VALUES (5)"
        space:write("in.jsonl", "1\n")
        space:script [[local db = neap.sqlite(neap.param("path", "later.db"))
          neap.from(neap.file "in.jsonl"):enrich(function() return db:query("SELECT id FROM t")[1] end)
            :to(neap.stdout())]]
        local children = { space:start "run p.lua --data data", space:start "run p.lua --set path=target.db" }
        publishing.await_log(children[1], "No such file")
        publishing.await_log(children[2], "is locked by another connection")
        release "COMMIT"
        space:shell "ln -s target.db later.db"
        for _, child in ipairs(children) do assert.are.equal('{"id":5}\n', child.finish().out) end
        assert.matches("neap's own store", publishing.run(space, 2, "--set path=data/neap.db"))
      end)
      return
    end

    it("converts PostgreSQL's types", function()
      assert.are.equal('[{"b":true,"n":1.10,"j":{"a": [null]},"l":[[1,null]],"s":["a \\"b\\\\","NULL",""],'
        .. '"z":"2023-11-14T22:13:20.007Z","t":"2024-01-02T03:04:05","d":"2024-01-02","i":"1 day"},true]', evaluate [[
        local row = db:query([=[SELECT true b, 1.10 n, $1::jsonb j, '[2:2][1:2]={{1,NULL}}'::int[] l, $2::text[] s,
          $3::timestamptz z, timestamp '2024-01-02 03:04:05' t, date '2024-01-02' d, interval '1 day' i]=],
          { a = { neap.null } }, { 'a "b\\', "NULL", "" }, 1700000000007)[1]
        return { row, db:query("SELECT $1::float8 AS x", -math.huge)[1].x == -math.huge }]])
    end)

    it("refuses a list for one value, and a NUL in text", function()
      assert.matches("write `= ANY%(%$1%)`.*cannot hold a NUL", evaluate [[return {
        failure("SELECT id FROM t WHERE name IN ($1)", { "a" }), failure("SELECT $1::text", "a\0b") }]])
    end)

    it("prepares a statement once, and connects again after the server has hung up", function()
      assert.are.equal("[1,true]", evaluate([[
        local function backend() return db:query("SELECT pg_backend_pid() AS pid")[1].pid end
        local first = backend()
        assert(backend() == first)
        local count = #db:query "SELECT 1 FROM pg_prepared_statements WHERE statement LIKE 'SELECT pg_b%'"
        neap.postgres("]] .. db.url .. [["):query("SELECT pg_terminate_backend($1, 60000)", first)
        return { count, backend() ~= first }]], "{ connections = 1, retries = 0 }"))
    end)

    it("shows no password, and keeps one out of a server's store", function()
      local wrong = db.url:gsub(server.password, "hush-hush")
      space:write("in.jsonl", "{}\n")
      space:script [[local db = neap.postgres(neap.param "url")
        neap.from(neap.file "in.jsonl"):enrich(function() return db:query "SELECT 1" end):to(neap.null())]]
      local child = space:start(("run p.lua --data data --set 'url=%s'"):format(wrong))
      publishing.await_log(child, "password authentication failed")
      child:signal "TERM"
      local shown = { child.finish().err }
      for _, url in ipairs { "postgresql://a:x@hush@127.0.0.1/d", "postgresql://a:1/hush@127.0.0.1/d", "hush %" } do
        shown[#shown + 1] = publishing.run(space, 2, ("--set 'url=%s'"):format(url))
        assert.matches("`url` must be such as", shown[#shown])
      end
      local serving = Server.start(space)
      for _, url in ipairs { wrong, "host=127.0.0.1 password = hush-hush" } do
        shown[#shown + 1] = serving:must(("load p.lua --set 'url=%s'"):format(url)) .. serving:must "status p"
      end
      assert.is_nil((table.concat(shown) .. serving:stop().err .. space:shell "cat data/neap.db*"):find "hush")
    end)
  end)
end
