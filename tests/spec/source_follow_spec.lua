local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local reading = require "tests.support.reading"

local lines = reading.lines

describe("a followed file", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function follow(arguments, flags)
    return reading.follow(space, "neap.file(" .. arguments .. ")", flags)
  end

  -- Nothing of what `command` does can be seen before all of it is done.
  local function between_looks(child, command)
    space:shell(("kill -STOP %d && %s && kill -CONT %d"):format(child.pid, command, child.pid))
  end

  it("is waited for, and so is the end of its last line", function()
    local child = follow "'logs/a.txt'"
    process.await("the log line", function() return child.err():find "waiting for logs/a.txt" end)
    space:write("logs/a.txt", "red\nblue")
    child.expect(lines "red")
    space:append("logs/a.txt", "s\n")
    child.expect(lines "blues")
    assert.equal(0, child.stop().status)
  end)

  it("is joined by new files, in new directories too", function()
    space:write("in/b.txt", "b\n")
    local child = follow "'in/**'"
    child.expect(lines "b")
    space:write("in/x/a.csv", "n;m\n1;2\n")
    child.expect '{"n":"1","m":"2"}\n'
    space:write("in/c.json", '{"n":3}')
    child.expect '{"n":3}\n'
    assert.equal(0, child.stop().status)
  end)

  it("is read from the start after truncation, also when refilled past its old size", function()
    space:write("a.log", "first line\n")
    local child = follow "'a.log'"
    child.expect(lines "first line")
    space:write("a.log", "short\n")
    child.expect(lines "short")
    between_looks(child, "printf 'longer than before\\nby far\\n' > a.log")
    child.expect(lines("longer than before", "by far"))
    assert.equal(0, child.stop().status)
  end)

  for _, pattern in ipairs { "'app.log'", "'app.log*'" } do
    it("is finished after rotation, before its successor, with the path " .. pattern, function()
      space:write("app.log", "one\n")
      local child = follow(pattern)
      child.expect(lines "one")
      between_looks(child, "mv app.log app.log.1 && echo two >> app.log.1 && echo three > app.log")
      child.expect(lines("two", "three"))
      space:append("app.log.1", "late\n")
      child.expect(lines "late")
      space:shell "gzip app.log.1 && echo four >> app.log"
      child.expect(lines "four")
      space:shell "echo five | gzip > t && mv t app.log.2.gz && echo six >> app.log"
      process.await("the last lines", function()
        return child.out():find "six" and (pattern == "'app.log'" or child.out():find "five")
      end)
      child:signal "TERM"
      assert.equal(1, select(2, child.finish().out:gsub("one", "")))
    end)
  end

  it("is finished after it is deleted", function()
    space:write("a.log", "one\n")
    local child = follow "'a.log'"
    child.expect(lines "one")
    between_looks(child, "echo two >> a.log && rm a.log && echo three > a.log")
    child.expect(lines("two", "three"))
    assert.equal(0, child.stop().status)
  end)

  it("is not read again in the copy that precedes its truncation", function()
    space:write("app.log", "one\n")
    local child = follow "'app.log*'"
    child.expect(lines "one")
    space:shell "cp app.log app.log.1 && echo two > app.log"
    child.expect(lines "two")
    process.await("the copy", function() return child.err():find "app.log.1 carries on" end)
    assert.equal(0, child.stop().status)
  end)

  it("keeps its place across a stop in the middle of a line", function()
    space:write("a.jsonl", '{"n":1}\n{"n":')
    local child = follow("'a.jsonl'", "--data d")
    child.expect '{"n":1}\n'
    assert.equal(0, child.stop().status)
    space:append("a.jsonl", "2}\n")
    child = follow("'a.jsonl'", "--data d")
    child.expect '{"n":2}\n'
    assert.equal(0, child.stop().status)
  end)

  it("gives the last multiline event after the timeout", function()
    space:write("a.log", "A1\n x\nA2\n y\n")
    local child = follow "'a.log', { multiline = { start = '^A', timeout = '50ms' } }"
    child.expect(lines("A1\\n x", "A2\\n y"))
    assert.equal(0, child.stop().status)
  end)

  it("may be compressed, and stop inside a frame", function()
    local first, second = space:shell "echo 1 | gzip", space:shell "echo 2 | gzip"
    space:write("a.jsonl.gz", first .. second:sub(1, 7))
    local child = follow "'a.jsonl.gz'"
    child.expect "1\n"
    space:append("a.jsonl.gz", second:sub(8))
    child.expect "2\n"
    assert.equal(0, child.stop().status)
  end)

  it("may be a named pipe whose writers come and go", function()
    space:shell "mkfifo pipe"
    local child = follow "'pipe'"
    for n = 1, 2 do
      space:shell("echo " .. n .. " > pipe")
      child.expect(n .. "\n")
    end
    assert.equal(0, child.stop().status)
  end)

  it("ends at `limit` or `stop`", function()
    space:write("a.txt", "a\nb\n")
    assert.equal(lines "a", follow "'a.txt', { limit = 1 }".finish().out)
    assert.equal(lines "a", follow "'a.txt', { stop = 2 }".finish().out)
    assert.equal(lines("a", "b"), follow "'a.txt', { stop = 'latest' }".finish().out)
  end)
end)
