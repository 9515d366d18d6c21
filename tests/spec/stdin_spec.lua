local Workspace = require "tests.support.workspace"
local reading = require "tests.support.reading"

describe("neap.stdin", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  -- Gives a running neap, and the writing end of its input.
  local function start(source)
    reading.script(space, source)
    space:shell "mkfifo pipe"
    local child = reading.watch(space:start "run p.lua < pipe")
    local pipe = assert(io.open(space:path "pipe", "wb"))
    pipe:setvbuf "no"
    return child, pipe
  end

  it("reads a file, a pipe and /dev/null to their end", function()
    local text = reading.numbered('{"n":#}\n', 1, 50000)
    assert.equal(text, reading.output(space, "neap.stdin()", "", { stdin = text }))
    space:write("text", text)
    assert.equal(text, space:shell("gzip -c text | " .. space.binary .. " run p.lua"))
    assert.equal("", reading.output(space, "neap.stdin()", "--follow < /dev/null"))
  end)

  it("takes the options of a file", function()
    assert.equal('{"a":"é"}\n', reading.output(space,
      "neap.stdin { format = 'csv', header = { 'a' }, encoding = 'latin1', limit = 1 }", "", { stdin = "\233\nx\n" }))
  end)

  it("gives lines as they arrive, and leaves the descriptor blocking", function()
    local child, pipe = start "neap.stdin()"
    pipe:write '{"n":1}\n{"n":'
    child.expect '{"n":1}\n'
    local flags = space:read("/proc/" .. child.pid .. "/fdinfo/0"):match "flags:%s*(%d+)"
    assert.equal(0, bit.band(tonumber(flags, 8), 2048))
    pipe:write "2}"
    pipe:close()
    child.expect '{"n":2}\n'
    assert.equal(0, child:wait())
  end)

  it("gives rows without waiting for a full sample", function()
    local child, pipe = start "neap.stdin { format = 'csv' }"
    pipe:write "a;b\n1;2\n"
    child.expect '{"a":"1","b":"2"}\n'
    pipe:write "3;4\n"
    child.expect '{"a":"3","b":"4"}\n'
    assert.equal(0, child.stop().status)
    pipe:close()
  end)

  it("keeps a sink from replacing the file that it reads", function()
    space:write("a.jsonl", "1\n")
    space:script "neap.from(neap.stdin()):to(neap.file 'a.jsonl')"
    assert.equal(1, space:neap "run p.lua < a.jsonl".status)
    assert.equal("1\n", space:read "a.jsonl")
  end)
end)
