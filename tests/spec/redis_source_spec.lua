local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Redis = require "tests.support.redis"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("neap.redis as a source", function()
  local redis, space

  setup(function() redis = Redis.start() end)
  teardown(function() redis:close() end)
  before_each(function()
    space = Workspace.new()
    redis:call "FLUSHALL"
  end)
  after_each(function() space:close() end)

  local function script(options)
    redis:script(space, ("neap.from(redis { stream = 's', type = neap.record('N', { { 'n', 'integer' } }), %s })"
      .. ":to(neap.file 'out.jsonl')"):format(options or ""))
  end
  local function run(...) return publishing.run(space, ...) end
  local function out() return space:read "out.jsonl" or "" end
  local function await_out(expected)
    process.await("the output", function() return #out() >= #expected end)
    assert.are.equal(expected, out())
  end

  it("makes an object of each entry's fields, with its id and time", function()
    redis:call("XADD", "s", "1650467040000-0", "a", 'x,"y"\r\nz', "b", "")
    redis:call("XADD", "s", "1650467040000-1", "b", "=1", "a", " 2 ")
    redis:call("XADD", "s", "1650467040001-0", "only", "")
    redis:script(space, "neap.from(redis { stream = 's' })"
      .. ":map(function(e, meta) return { e, meta.headers['stream-id'], meta.time } end):to(neap.file 'out.jsonl')")
    run(0)
    assert.are.equal('[{"a":"x,\\"y\\"\\r\\nz","b":""},"1650467040000-0",1650467040000]\n'
      .. '[{"b":"=1","a":" 2 "},"1650467040000-1",1650467040000]\n'
      .. '[{"only":""},"1650467040001-0",1650467040001]\n', out())
  end)

  it("decodes the value of one field, and gives the others as headers", function()
    redis:call("XADD", "s", "*", "kind", "k", "data", '{"id":7816196644092205130}')
    redis:call("XADD", "s", "*", "data", '{\n  "id": 2\n}\n')
    redis:call("XADD", "s", "*", "other", "3")
    redis:script(space, "neap.from(redis { stream = 's', field = 'data' })"
      .. ":map(function(e, meta) return { e, meta.headers.kind } end):to(neap.file 'out.jsonl')")
    run(3)
    assert.are.equal('[{"id":7816196644092205130},"k"]\n[{"id":2}]\n', out())
    local letter = publishing.letters(space)[1]
    assert.are.same({ "other,3", 2 }, { letter.bytes, letter.offset })
    assert.matches("has no field of the name", letter.message)
  end)

  it("makes a dead letter of each entry that no object can hold", function()
    local twice = { "n", 1, "n", 2 }
    for _, fields in ipairs { { "n", 1 }, { "n", "\255" }, { "\255", 1 }, twice, twice, { "n", 2 } } do
      redis:call("XADD", "s", "*", unpack(fields))
    end
    script()
    run(3)
    assert.are.same({ numbered(1, 2), 4 }, { out(), #publishing.letters(space) })
  end)

  it("reads to the end, and resumes, with entries of any size", function()
    script()
    assert.matches("there is no such stream", run(0))
    redis:add_numbered("s", 1, 20000)
    run(0)
    for n = 20001, 20003 do redis:call("XADD", "s", n .. "-0", "n", (" "):rep(1e6) .. n) end
    run(0)
    run(0)
    assert.is_true(out() == numbered(1, 20003))
  end)

  for options, expected in pairs {
    ["start = '3-0'"] = { 4, 6 }, ["stop = '2-0'"] = { 1, 2 }, ["limit = 4"] = { 1, 4 }, ["limit = 0"] = { 1, 0 },
    ["start = '1970-01-01T00:00:00.002Z', stop = '1970-01-01T00:00:00.005Z'"] = { 2, 4 },
    ["start = 'latest'"] = { 1, 0 }, ["start = '9-0'"] = { 1, 0 },
  } do
    it("takes " .. options, function()
      redis:add_numbered("s", 1, 6)
      script(options)
      run(0)
      assert.are.equal(numbered(unpack(expected)), out())
    end)
  end

  it("keeps the position that `latest` has found, and waits for a start that lies ahead", function()
    redis:add_numbered("s", 1, 3)
    script "start = 'latest'"
    run(0)
    redis:add_numbered("s", 4, 5)
    run(0)
    script "start = '7-0', name = 'ahead'"
    run(0)
    redis:add_numbered("s", 6, 9)
    run(0)
    assert.are.equal(numbered(4, 5) .. numbered(8, 9), out())
  end)

  it("follows, also across a restart of the server", function()
    script()
    local child = space:start "run p.lua --data data --follow"
    publishing.await_log(child, "no such stream yet")
    redis:add_numbered("s", 1, 2)
    await_out(numbered(1, 2))
    redis:kill()
    publishing.await_log(child, "cannot connect to Redis at 127.0.0.1")
    redis:restart()
    redis:add_numbered("s", 3, 4)
    await_out(numbered(1, 4))
    child:signal "TERM"
    assert.are.equal(0, child.finish().status)
  end)

  it("goes on after entries that it has read are trimmed, or later ones are deleted", function()
    redis:add_numbered("s", 1, 10)
    redis:call("XTRIM", "s", "MINID", 3)
    script "limit = 4"
    run(0)
    redis:call("XDEL", "s", "9-0", "10-0")
    run(0)
    redis:add_numbered("s", 11, 12)
    redis:call("XTRIM", "s", "MINID", 11)
    run(0)
    redis:call("XTRIM", "s", "MAXLEN", 0)
    run(0)
    assert.are.equal(numbered(3, 8) .. numbered(11, 12), out())
  end)

  for _, start in ipairs { "earliest", "1-0" } do
    for oldest, lost in pairs { [6] = "1 unread entry", [99] = "6 unread entries" } do
      it(("stops at a gap of %s, having started at %s"):format(lost, start), function()
        redis:add_numbered("s", 1, 10)
        script(("start = %q, stop = '4-0'"):format(start))
        run(0)
        script()
        redis:call("XTRIM", "s", "MINID", oldest)
        assert.matches("trimmed past the position 4-0, and has lost " .. lost, run(1), 1, true)
        assert.are.equal(numbered(start == "earliest" and 1 or 2, 4), out())
      end)
    end
  end

  for _, refilled in ipairs { 0, 2, 9 } do
    it(("stops at a stream that was deleted, and has %d new entries"):format(refilled), function()
      redis:add_numbered("s", 1, 4)
      script()
      run(0)
      redis:call("DEL", "s")
      if refilled > 0 then redis:add_numbered("s", 101, 100 + refilled) end
      assert.matches("deleted, replaced or set back since the position 4-0", run(1), 1, true)
    end)
  end

  it("shows its lag, and can be reset", function()
    redis:add_numbered("s", 1, 10)
    script "stop = '4-0'"
    local server = Server.start(space, { arguments = "p.lua" })
    await_out(numbered(1, 4))
    server:await("p", "to lag", function(status) return status.sources[1].lag == 6 end)
    script()
    server:must "load p.lua"
    await_out(numbered(1, 10))
    server:must "pause p"
    server:must "reset p --to 1970-01-01T00:00:00.009Z"
    server:must "resume p"
    await_out(numbered(1, 10) .. numbered(9, 10))
    server:must "pause p"
    server:must "reset p --to earliest"
    redis:call("XTRIM", "s", "MINID", 8)
    server:must "resume p"
    await_out(numbered(1, 10) .. numbered(9, 10) .. numbered(8, 10))
    server:must "pause p"
    redis:add_numbered("s", 11, 12)
    server:must "reset p --to latest"
    redis:add_numbered("s", 13, 13)
    server:must "resume p"
    await_out(numbered(1, 10) .. numbered(9, 10) .. numbered(8, 10) .. numbered(13, 13))
  end)

  it("says what is wrong with its key or its options", function()
    redis:call("SET", "s", "text")
    script()
    assert.matches("WRONGTYPE", run(1))
    script "start = 5"
    assert.matches("`start` must be \"earliest\"", space:neap("check p.lua").err, 1, true)
    redis:script(space, "neap.from(redis()):to(neap.stdout())")
    assert.matches("a source needs `stream`", space:neap("check p.lua").err, 1, true)
  end)
end)
