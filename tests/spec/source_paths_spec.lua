local Workspace = require "tests.support.workspace"
local reading = require "tests.support.reading"

local lines = reading.lines

describe("a file source's paths", function()
  local space
  before_each(function()
    space = Workspace.new()
    for _, name in ipairs { "in/b", "in/a", "in/.hidden", "in/old/c", "in/x/y/d" } do
      space:write(name .. ".txt", name:match "%a+$" .. "\n")
    end
  end)
  after_each(function() space:close() end)

  local function read(arguments)
    return reading.output(space, "neap.file(" .. arguments .. ")")
  end

  it("are sorted within a pattern, and read once each", function()
    assert.equal(lines("a", "b"), read "'in/*'")
    assert.equal(lines("b", "c", "a"), read "{ 'in/b.txt', 'in/*/?.txt', 'in/[ab].txt' }")
  end)

  it("may list choices in braces", function()
    assert.equal(lines("a", "b"), read "'in/{b,a,none}.txt'")
    assert.equal(lines("c", "d"), read "'in/{o{ld,ther},x}/**/*.{log,txt}'")
    assert.equal(lines "d", read "'in/**', { exclude = '{old,?.csv,[ab].txt}' }")
    space:write("{1}/{a,b}.txt", "literal\n")
    assert.equal(lines "literal", read "'{1}/{a,b}.txt'")
  end)

  it("may lie at any depth", function()
    space:shell "ln -s .. in/x/loop"
    assert.equal(lines("a", "b", "c", "d"), read "'in/**/*.txt'")
    assert.equal(lines("a", "b", "c", "d"), read(("%q"):format(space:path "in/**")))
  end)

  it("leave out excluded files and directories", function()
    assert.equal(lines("b", "d"), read "'in/**', { exclude = { 'a.*', 'old' } }")
    assert.equal(lines("a", "b", "c"), read "'in/**', { exclude = './in/x/**' }")
  end)

  it("are no patterns if they exist", function()
    space:write("data [1]/r[2].txt", "r\n")
    assert.equal(lines "r", read "'data [1]/r[2].txt'")
    assert.equal(lines "r", read "'data [1]/*.txt'")
  end)

  it("each have the format of their extension", function()
    space:write("m/1.csv", "n\n1\n")
    space:write("m/2.json", '[{"n":2}]')
    space:write("m/3.tsv", "m\tn\nx\t3\n")
    assert.equal('{"n":"1"}\n{"n":2}\n{"m":"x","n":"3"}\n', read "'m/*'")
  end)

  it("must name something", function()
    for path, message in pairs {
      ["none.txt"] = "none.txt: there is no such file", ["in/*.csv"] = "no file matches in/*.csv",
      ["in"] = "is a directory",
    } do
      local result = reading.run(space, ("neap.file %q"):format(path))
      assert.equal(1, result.status)
      assert.matches(message, result.err, 1, true)
    end
  end)

  it("may be a named pipe, or /dev/stdin", function()
    space:shell "mkfifo pipe.csv"
    space:spawn "printf 'n\\n1\\n' > pipe.csv"
    assert.equal('{"n":"1"}\n', read "'pipe.csv'")
    reading.script(space, "neap.file '/dev/stdin'")
    assert.equal("1\n2\n", space:shell("echo '[1,2]' | " .. space.binary .. " run p.lua"))
  end)

  it("may be more than a process can have open", function()
    space:shell "mkdir many && cd many && seq 10000 12999 | split -l 1 -a 4 -d"
    reading.script(space, "neap.file 'many/*'")
    local command = "ulimit -n 100 && " .. space.binary .. " run p.lua --data d --workers 2"
    assert.equal(reading.numbered("#\n", 10000, 12999), space:shell(command))
    assert.equal("", space:shell(command))
  end)

  it("cannot be written by a sink, now or once the file exists", function()
    space:shell "ln in/a.txt link.txt && ln -s in alias"
    for path, status in pairs {
      ["link.txt"] = 1, ["in/new.txt"] = 1, ["alias/new/../new.txt"] = 1, ["in/z/new.txt"] = 1,
      ["in/out.txt"] = 0, ["in/old/new.txt"] = 0, ["in/new.log"] = 0,
    } do
      space:script(("neap.from(neap.file('in/**/*.txt', { exclude = { 'out.*', 'old' } })):to(neap.file %q)")
        :format(path))
      assert.equal(status, space:neap "run p.lua".status, path)
    end
    assert.equal("a\n", space:read "in/a.txt")
  end)

  it("are read from `start` to `stop`, in whole events", function()
    space:write("a.txt", "one\ntwo\nsix\nten\n")
    assert.equal(lines("two", "six"), read "'a.txt', { start = 4, stop = 12 }")
    assert.equal(lines("six", "ten"), read "'a.txt', { start = 5, stop = 13 }")
    space:write("a.csv", "n\n1\n2\n")
    assert.equal('{"n":"2"}\n', read "'a.csv', { start = 4 }")
  end)

  it("are entered in the middle when `start` is far in", function()
    space:shell "truncate -s 1G big.txt && printf '\\nlast\\n' >> big.txt"
    assert.equal(lines "last", read "'big.txt', { start = 2 ^ 30 - 5 }")
  end)
end)
