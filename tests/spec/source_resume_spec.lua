local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local reading = require "tests.support.reading"

local lines, numbered = reading.lines, reading.numbered

describe("a file source with --data", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function read(arguments, flags)
    return reading.output(space, "neap.file(" .. arguments .. ")", "--data d " .. (flags or ""))
  end

  it("holds a JSON line that is unfinished", function()
    space:write("a.jsonl", '{"n":1}\n{"n":')
    local result = reading.run(space, "neap.file 'a.jsonl'", "--data d")
    assert.same({ 0, '{"n":1}\n' }, { result.status, result.out })
    assert.matches("a.jsonl:2: .*unfinished", result.err)
    space:append("a.jsonl", '2}\n{"n":')
    assert.equal('{"n":2}\n', read "'a.jsonl'")
    assert.equal(3, space:neap "run p.lua --data d --final".status)
  end)

  it("holds an open array, and an open quote", function()
    space:write("a.json", '[{"n":1},2')
    space:write("b.csv", 'a,b\n1,"x\n')
    assert.equal('{"n":1}\n', read "{ 'a.json', 'b.csv' }")
    space:append("a.json", "3]")
    space:append("b.csv", 'y"\n')
    assert.equal('23\n{"a":"1","b":"x\\ny"}\n', read "{ 'a.json', 'b.csv' }")
  end)

  it("does not hold whole rows behind a quote that is never closed", function()
    space:write("a.csv", 'a,b\n1,"x\n2,y\n3,z\n')
    local result = reading.run(space, "neap.file 'a.csv'", "--data d")
    assert.same({ 3, '{"a":"2","b":"y"}\n{"a":"3","b":"z"}\n' }, { result.status, result.out })
  end)

  it("gives a last line once, though its newline comes later", function()
    space:write("a.txt", "red\nblue")
    assert.equal(lines("red", "blue"), read "'a.txt'")
    space:append("a.txt", "\ngreen\n")
    assert.equal(lines "green", read "'a.txt'")
  end)

  for name, make in pairs {
    ["a.csv"] = "cat table", ["a.csv.gz"] = "gzip -c table", ["a.csv.zst"] = "zstd -c table",
    ["wide.csv"] = "iconv -f UTF-8 -t UTF-16 table", ["a.json"] = "cat array", ["a.json.gz"] = "gzip -c array",
  } do
    it("stops at `limit` and carries on exactly, in " .. name, function()
      local row = '{"é %":"#","b":"x\\ny"}'
      space:write("table", "Title\né %;b\n" .. numbered('#;"x\ny"\n', 1, 30000))
      space:write("array", "[" .. numbered(row .. ",", 1, 30000):sub(1, -2) .. "]")
      space:shell(make .. " > " .. name)
      local next_row = 1
      for _, limit in ipairs { 1, 20000, 9998, 5, 5 } do
        local last = math.min(next_row + limit - 1, 30000)
        assert.equal(numbered(row .. "\n", next_row, last), read(("%q, { limit = %d }"):format(name, limit)))
        next_row = last + 1
      end
    end)
  end

  for stage, limit in pairs { ["read in part"] = 1, ["not yet read"] = 0 } do
    it("finishes a rotated file first if it is compressed while " .. stage, function()
      space:write("a.log", "first\n")
      space:write("app.log", "1\n2\n3\n4\n")
      local function take(count) return read(("'a*', { limit = %d }"):format(count)) end
      local output = take(1 + limit)
      space:shell "mv app.log app.log.1 && echo 5 > app.log && echo second >> a.log"
      assert.equal(lines "second", take(1))
      space:shell "gzip app.log.1"
      for _ = 1, 5 do output = output .. take(1) end
      assert.equal(lines("first", "1", "2", "3", "4", "5"), output)
    end)
  end

  it("goes on counting lines", function()
    space:write("a.jsonl", "1\n\n2\n")
    read "'a.jsonl'"
    space:append("a.jsonl", "oops\n")
    assert.equal(3, space:neap "run p.lua --data d".status)
    assert.matches('"line":4', space:neap "dead list p --data d".out, 1, true)
  end)

  it("does not open a finished compressed file again, unless it changes", function()
    space:shell "echo 1 | gzip > a.gz && cp -p a.gz saved"
    assert.equal("1\n", read "'a.gz'")
    space:write("a.gz", ("?"):rep(#space:read "a.gz"))
    space:shell "touch -r saved a.gz"
    assert.equal("", read "'a.gz'")
    space:shell "(cat saved; echo 2 | gzip) > a.gz"
    assert.equal("2\n", read "'a.gz'")
  end)

  it("starts at the latest only the first time, and only in the files of then", function()
    space:write("in/a.csv", "n\n1\n")
    space:shell "echo 2 | gzip > in/b.gz"
    assert.equal("", read "'in/*', { start = 'latest' }")
    space:append("in/a.csv", "3\n")
    space:shell "echo 4 | gzip >> in/b.gz && echo 5 > in/c"
    assert.equal('{"n":"3"}\n4\n5\n', read "'in/*', { start = 'latest' }")
  end)

  it("keeps its place when the script changes the format", function()
    space:write("a.txt", "n\n1\n")
    assert.equal(lines("n", "1"), read "'a.txt'")
    space:append("a.txt", "2\n")
    assert.equal('{"n":"2"}\n', read "'a.txt', { format = 'csv' }")
  end)

  describe("after a change while it was stopped", function()
    local START = numbered("line #\n", 1, 300)

    local function after(pattern, command)
      space:write("app.log", START)
      read(pattern)
      space:shell(command)
      local output = read(pattern)
      assert.equal("", read(pattern))
      return output
    end

    it("knows a renamed file", function()
      assert.equal(lines "more", after("'*.log'", "mv app.log other.log && echo more >> other.log"))
    end)

    it("finishes a rotated file first, whether or not the pattern matches it", function()
      for _, pattern in ipairs { "'app.log'", "'app.log*'" } do
        space:shell "rm -rf d app.log*"
        assert.equal(lines("old", "new"),
          after(pattern, "mv app.log app.log.1 && echo old >> app.log.1 && echo new > app.log"))
      end
    end)

    it("reads only the rest of a rotated file that was compressed", function()
      assert.equal(lines("old", "new"),
        after("'app.log*'", "echo old >> app.log && mv app.log app.log.1 && echo new > app.log && gzip app.log.1"))
    end)

    it("reads only the rest of a copy that was made before truncation", function()
      assert.equal(lines("old", "new"),
        after("'app.log*'", "echo old >> app.log && cp app.log app.log.1 && echo new > app.log"))
    end)

    it("reads only the rest of a file that was replaced by a longer version", function()
      assert.equal(lines "more", after("'app.log'", "(cat app.log; echo more) > t && mv t app.log"))
    end)

    it("starts over in a file that was refilled, even if it begins as before", function()
      local text = numbered("line #\n", 1, 200) .. numbered("next #\n", 1, 200)
      space:write("refill", text)
      assert.equal(text:gsub("[^\n]+", '"%0"'), after("'app.log'", "cat refill > app.log"))
    end)

    it("reads a second delivery of the same data", function()
      assert.equal(START:gsub("[^\n]+", '"%0"'), after("'*.log'", "cp app.log app2.log && rm app.log"))
    end)
  end)

  it("gives the same bytes however often it is killed", function()
    space:write("in/1.csv", "Title\nn;note\n" .. numbered('#;"x\ny"\n', 1, 60000))
    space:write("in/2.json", "[" .. numbered('{"n":#},', 1, 60000) .. "{}]")
    space:write("in/3.jsonl", numbered('{"n":#,"s":"text"}\n', 1, 60000))
    space:shell "gzip in/3.jsonl && gzip -c in/1.csv > in/4.csv.gz && zstd -q in/2.json -o in/5.json.zst"
    space:script [[
      neap.pipeline { checkpoint = "1ms" }
      neap.from(neap.file "in/*"):to(neap.file(neap.param "out"))]]
    assert.equal(0, space:neap "run p.lua --set out=calm.jsonl".status)

    math.randomseed(7)
    local kills = 0
    process.await("a run that ends", function()
      local fault = math.random(3) == 1 and "checkpoint.committed:3" or "batch.read:" .. math.random(2, 8)
      local result = space:neap("run p.lua --data d --set out=killed.jsonl", { env = { NEAP_FAULT = fault } })
      assert.is_true(result.status == 0 or result.status == 137, result.err)
      kills = kills + 1
      return result.status == 0
    end)
    assert.is_true(kills > 3)
    assert.is_true(space:read "calm.jsonl" == space:read "killed.jsonl")
  end)
end)
