-- The admin API, through curl.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local cjson = require "cjson"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

describe("the admin API", function()
  local space, server
  before_each(function()
    space = Workspace.new()
    server = Server.start(space)
    serving.counting(space, "p", "v1")
  end)
  after_each(function() space:close() end)

  local function must(method, path, body)
    local answer = server:call(method, "/v1/" .. path, body)
    assert.equal(200, answer.status, answer.body)
    return answer.json or answer.body
  end

  local function load_keys()
    must("PUT", "pipelines/p", [[local neap = require "neap"
      neap.from(neap.file("p.in", { format = "lines" }))
        :key_by(function(line) return line ~= "bad" and line or nil end)
        :process("counts", function(_, state) state.n = (state.n or 0) + 1 end):to(neap.null())]])
  end

  it("loads a script from its text or from a description", function()
    assert.same({ name = "p", state = "running", version = 1 },
      must("PUT", "pipelines/p?set=tag%3Dfrom+query", space:read "p.lua"))
    serving.feed(server, "p", "a", 1)
    must("PUT", "pipelines/p", cjson.encode { path = "p.lua", directory = space.dir, set = { tag = 7 } })
    serving.feed(server, "p", "b", 2)
    must("PUT", "pipelines/p", cjson.encode { text = space:read "p.lua", set = { "tag=list" } })
    serving.feed(server, "p", "c", 3)
    assert.equal("from query a 1\n7 b 2\nlist c 3\n", space:read "p.out")
  end)

  it("does what each command does", function()
    must("PUT", "pipelines/p", '{"path":"p.lua"}')
    must("PUT", "pipelines/p?set=tag=v2&force", '{"path":"p.lua"}')
    must("POST", "pipelines/p/rollback")
    serving.feed(server, "p", "a", 1)
    assert.equal("paused", must("POST", "pipelines/p/pause").state)
    must("POST", "pipelines/p/reset?to=earliest", '{"clear_state":true}')
    assert.equal("running", must("POST", "pipelines/p/resume").state)
    assert.equal("v1 a 1\nv1 a 1\n", serving.await_lines(space, "p", 2))
    assert.equal("running", must("GET", "pipelines/p").state)
    local backup = cjson.encode { path = space:path "copy.db" }
    assert.equal(space:path "copy.db", must("POST", "backup", backup).path)
    assert.equal(409, server:call("POST", "/v1/backup", backup).status)
    assert.same({ name = "p", state = "removed" }, must("DELETE", "pipelines/p?purge=true"))
    assert.same({}, must("GET", "pipelines"))
  end)

  it("reads rows by any key, and lists, replays and drops dead letters", function()
    load_keys()
    space:append("p.in", "a/b c?\nx\0y\nbad\nbad\nbad\n")
    serving.feed(server, "p", "all", 1)
    assert.same({ n = 1 }, must("GET", "pipelines/p/stores/counts/a/b%20c%3F"))
    assert.same({ n = 1 }, must("GET", "pipelines/p/stores/counts/x%00y"))
    assert.equal(404, server:call("GET", "/v1/pipelines/p/stores/counts/x").status)
    assert.equal(404, server:call("GET", "/v1/pipelines/p/stores/other").status)
    assert.equal(server:must "dead list p", must("GET", "pipelines/p/dead"))
    assert.same({ dropped = 1 }, must("DELETE", "pipelines/p/dead/2"))
    assert.equal(400, server:call("DELETE", "/v1/pipelines/p/dead/two").status)
    assert.equal(404, server:call("DELETE", "/v1/pipelines/p/dead/").status)
    assert.equal(2, must("POST", "pipelines/p/dead/replay").failed_again)
    assert.same({ dropped = 2 }, must("DELETE", "pipelines/p/dead"))
  end)

  it("streams a large store, and is not held up by a client that does not read", function()
    load_keys()
    space:shell "seq 100000 >> p.in"
    serving.feed(server, "p", "all", 1)
    space:shell "mkfifo unread"
    space:spawn [[exec 3<>unread && exec curl -s --unix-socket data/admin.sock >&3 \
      http://neap/v1/pipelines/p/stores/counts]]
    assert.equal(server:must "get p counts", must("GET", "pipelines/p/stores/counts"))
    serving.feed(server, "p", "all", 2)
    assert.equal(0, server:stop().status)
    assert.not_matches("warning", server:log())
  end)

  it("puts, reads, traces and trims a queue", function()
    local stored = must("POST", "queues/a%2Fb", '{"n":1}\n{"n":2}\n{"n":3}\n')
    assert.equal(3, stored.stored)
    assert.equal(server:must "queue read a/b", must("GET", "queues/a%2Fb"))
    assert.same({ n = 2 }, must("GET", "queues/a%2Fb?limit=1&start=" .. stored.first).payload)
    assert.same({ n = 3 }, must("GET", "queues/a%2Fb/trace/" .. stored.last).payload)
    assert.same({ trimmed = 2 }, must("POST", "queues/a%2Fb/trim?before=" .. stored.last))
    assert.equal(1, must("GET", "queues").events)
    assert.equal(404, server:call("GET", "/v1/queues/other").status)
    assert.equal(400, server:call("GET", "/v1/queues/a%2Fb?start=soon").status)
    assert.equal(400, server:call("GET", "/v1/queues/a%2Fb?limit=-1").status)
    assert.equal(400, server:call("POST", "/v1/queues/a%2Fb/trim").status)
    assert.equal(400, server:call("POST", "/v1/queues/a%2Fb", "{").status)
  end)

  it("refuses bad requests, and says why", function()
    for _, case in ipairs {
      { 404, "GET", "nothing", nil, "no such path" },
      { 404, "POST", "pipelines/p/pause", nil, "no pipeline" },
      { 404, "GET", "pipelines/p/dead", nil, "no pipeline" },
      { 405, "POST", "pipelines/p", nil, "GET, PUT, DELETE" },
      { 400, "GET", "pipelines/a%2Fb", nil, "cannot name a pipeline" },
      { 400, "PUT", "pipelines/p%00", "x", "cannot name a pipeline" },
      { 400, "PUT", "pipelines/p", nil, "send the script" },
      { 400, "PUT", "pipelines/p", '{"text":1}', "as a string" },
      { 400, "PUT", "pipelines/p", '{"path":', "the request's body" },
      { 400, "PUT", "pipelines/p", '{"path":"p.lua\\u0000"}', "zero byte" },
      { 400, "PUT", "pipelines/p", '{"path":"p.lua","forced":true}', 'no option "forced"' },
      { 400, "PUT", "pipelines/p", '{"path":"p.lua","directory":"."}', "absolute" },
      { 400, "PUT", "pipelines/p", '{"path":"p.lua","set":["novalue"]}', "NAME=VALUE" },
      { 400, "PUT", "pipelines/p", "-- \255", "UTF-8" },
      { 400, "DELETE", "pipelines/p?purge=maybe", nil, "true or false" },
      { 400, "POST", "pipelines/p/reset", nil, "cannot reset" },
      { 400, "POST", "backup?path=relative.db", nil, "absolute" },
      { 422, "PUT", "pipelines/p", "not Lua", "p.lua:1:" },
    } do
      local answer = server:call(case[2], "/v1/" .. case[3], case[4])
      assert.equal(case[1], answer.status, answer.body)
      assert.matches(case[5], answer.json.error, 1, true)
    end
    assert.same({}, must("GET", "pipelines"))
  end)

  it("answers while the store is locked and changes wait for it", function()
    local names = { "a", "b", "c", "d", "e", "f" }
    for _, name in ipairs(names) do
      serving.counting(space, name, "v1")
      server:must("load " .. name .. ".lua")
      serving.feed(server, name, "x", 1)
      server:must("pause " .. name)
    end
    space:shell "mkfifo orders"
    local holder = space:spawn "exec sqlite3 data/neap.db <>orders"
    space:write("orders", "BEGIN IMMEDIATE;\n.shell touch held\n")
    process.await("the lock", function() return space:read "held" end)
    local waiting = {}
    for i, name in ipairs(names) do
      waiting[i] = server:start_command("resume " .. name)
    end
    for _ = 1, 5 do
      assert.equal(#names, #must("GET", "pipelines"))
      assert.same({ n = 1 }, must("GET", "pipelines/a/stores/counts/all"))
      assert.equal(200, server:call("GET", "/metrics").status)
    end
    assert.is_nil(waiting[1]:poll())
    holder:signal "KILL"
    for _, command in ipairs(waiting) do
      assert.equal(0, command.finish().status)
    end
  end)
end)
