local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local DATA = "--data data"

local function numbers(first, last)
  local lines = {}
  for n = first, last do lines[#lines + 1] = ('{"n":%d}\n'):format(n) end
  return table.concat(lines)
end

describe("the file sink", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function pipe(sink, input)
    space:script('neap.pipeline { checkpoint = "10ms" }; neap.from(neap.file "in.jsonl"):to(neap.file(' .. sink .. "))")
    space:write("in.jsonl", input)
  end

  local function run(flags, status)
    local result = space:neap("run p.lua " .. (flags or ""))
    assert.are.equal(status or 0, result.status, result.err)
    return result
  end

  local function outputs()
    local files = {}
    for name in space:shell("cd out && find . -type f"):gmatch "%./([^\n]+)" do
      files[name] = space:read("out/" .. name)
    end
    return files
  end

  describe("when rolling", function()
    local BY_SIZE = '"out/r.csv", { roll = { bytes = 7 } }'

    it("fills each piece up to the limit, header and brackets included", function()
      pipe(BY_SIZE, numbers(1, 3) .. numbers(12345678, 12345678) .. numbers(4, 4))
      run()
      assert.are.same({
        ["r-000000001.csv"] = "n\n1\n2\n",
        ["r-000000002.csv"] = "n\n3\n",
        ["r-000000003.csv"] = "n\n12345678\n",
        ["r-000000004.csv"] = "n\n4\n",
      }, outputs())
      for bytes, first in pairs { [21] = '[\n{"n":1},\n{"n":2}\n]\n', [20] = '[\n{"n":1}\n]\n' } do
        pipe(('"out/r.json", { roll = { bytes = %d } }'):format(bytes), numbers(1, 3))
        run()
        assert.are.equal(first, space:read "out/r-000000001.json")
      end
    end)

    it("removes its stale pieces on a rerun, and nothing else", function()
      pipe(BY_SIZE, numbers(1, 6))
      run()
      space:shell "cd out && touch r.csv r-20240131.csv rr-000000002.csv && echo x > .r-000000004.csv.part"
      space:write("in.jsonl", numbers(7, 7))
      run()
      assert.are.same(
        { ["r-000000001.csv"] = "n\n7\n", ["r.csv"] = "", ["r-20240131.csv"] = "", ["rr-000000002.csv"] = "" },
        outputs())
    end)

    it("numbers on with --data, also after pieces are taken away", function()
      pipe(BY_SIZE, numbers(1, 3))
      run(DATA)
      space:shell "rm out/*"
      space:append("in.jsonl", numbers(4, 4))
      run(DATA)
      assert.are.same({ ["r-000000003.csv"] = "n\n4\n" }, outputs())
    end)

    it("refuses another's pieces with --data, or numbers after them with append", function()
      pipe(BY_SIZE, numbers(1, 1))
      space:write("out/r-000000005.csv", "theirs")
      assert.matches("append = true", run(DATA, 1).err)
      pipe('"out/r.csv", { roll = { bytes = 7 }, append = true }', numbers(1, 1))
      run(DATA)
      assert.are.same({ ["r-000000005.csv"] = "theirs", ["r-000000006.csv"] = "n\n1\n" }, outputs())
    end)

    it("hides a piece until its commit, and finishes the rename after a crash", function()
      pipe(BY_SIZE, numbers(1, 5))
      assert.are.equal(137, space:neap("run p.lua " .. DATA, { env = { NEAP_FAULT = "file.finished:1" } }).status)
      assert.are.equal("", space:shell "ls out")
      assert.are.equal("n\n1\n2\n", space:read "out/.r-000000001.csv.part")
      run(DATA)
      assert.are.equal("n\n1\n2\nn\n3\n4\nn\n5\n", space:shell "cat out/*")
    end)

    it("finishes a piece when its period ends, with no further event", function()
      pipe('"out/r.json", { roll = { time = "50ms" } }', numbers(1, 1))
      space:start("run p.lua --follow " .. DATA)
      local name = process.await("a piece", function() return space:shell("ls out || true"):match "[^\n]+" end)
      assert.matches("^r%-000000001%-20%d%d%d%d%d%dT%d%d%d%d%d%dZ%.json$", name)
      assert.are.equal('[\n{"n":1}\n]\n', space:read("out/" .. name))
    end)

    it("never writes pieces that its source would read", function()
      space:write("a-000000001.jsonl", numbers(1, 1))
      space:script 'neap.from(neap.file "*.jsonl"):to(neap.file("a.jsonl", { roll = { bytes = 9 } }))'
      assert.matches("is an input", run("", 1).err)
      assert.are.equal(numbers(1, 1), space:read "a-000000001.jsonl")
    end)
  end)

  it("never writes over the script, what it loads, or a data directory", function()
    space:write("helper.lua", "return 1")
    space:write("rates.json", "{}")
    space:script [[require "helper"; neap.read_file "rates.json"
      local out = neap.param "out"
      neap.from(neap.list { 1 }):to(neap.file(neap.param("computed", false) and function() return out end or out))]]
    run("--set out=data/fine.jsonl " .. DATA)
    space:shell "ln -s p.lua link"
    for path, role in pairs {
      ["p.lua"] = "the script", link = "the script", ["./helper.lua"] = "the script", ["rates.json"] = "the script",
      ["data/neap.db"] = "part of a data", ["data/neap.db-wal"] = "part of a data", ["data/neap.lock"] = "part of a",
    } do
      local before = space:read(path)
      for _, computed in ipairs { "no", "yes" } do
        assert.matches(" is " .. role, run(("--set out=%s --set computed=%s"):format(path, computed), 1).err)
        assert.is_true(before == space:read(path))
      end
    end
  end)

  it("warns of a column that no event had", function()
    pipe('"o.csv", { columns = { "n", "nmae", "rare", "null" } }', '{"n":1,"name":"a"}\n{"rare":2,"null":null}\n')
    assert.are.equal('warning: p.lua:1: no event had "nmae", so that column of file:o.csv is empty\n', run().err)
    space:write("in.jsonl", "")
    assert.are.equal("", run().err)
  end)

  describe("with computed paths", function()
    local BY_MEMBER = 'function(e) return e.p end, { dir = "out" }'

    local function paths(...)
      return '{"p":"' .. table.concat({ ... }, '"}\n{"p":"') .. '"}\n'
    end

    it("takes format and compression from each, and knows one file under several spellings", function()
      pipe(BY_MEMBER, paths("a/b.csv", "c.json", "a/./b.csv", "d.jsonl.gz", "./a//b.csv"))
      run()
      run()
      space:shell "gzip -d out/d.jsonl.gz"
      assert.are.same({
        ["a/b.csv"] = "p\na/b.csv\na/./b.csv\n./a//b.csv\n",
        ["c.json"] = '[\n{"p":"c.json"}\n]\n',
        ["d.jsonl"] = paths "d.jsonl.gz",
      }, outputs())
    end)

    it("makes dead letters of paths that it cannot take", function()
      pipe(BY_MEMBER, paths("../x", space:path "x", "", "a\\u0000b", ("n"):rep(300), "a/", "fine"))
      assert.are.equal(6, select(2, run("", 3).err:gsub('the path "', "")))
      assert.are.same({ fine = paths "fine" }, outputs())
      assert.is_nil(space:read "x")
    end)

    it("follows no symbolic link out of its directory", function()
      space:shell "mkdir out elsewhere && ln -s ../elsewhere out/d && ln -s ../elsewhere/f out/f"
      for _, path in ipairs { "d/x", "f" } do
        pipe(BY_MEMBER, paths(path))
        assert.matches("symbolic link", run("", 1).err)
      end
      assert.are.equal("", space:shell "ls elsewhere")
    end)

    it("refuses two sinks that meet in one file", function()
      space:write("in.jsonl", paths "x")
      space:script [[neap.from(neap.file "in.jsonl")
        :to(neap.file(function(e) return e.p end, { dir = "out", name = "one" }))
        :to(neap.file(function(e) return "out/" .. e.p end, { name = "two" }))]]
      assert.matches("two sinks", run("", 1).err)
    end)

    it("writes thousands of interleaved files with few descriptors and commits", function()
      space:script [[neap.pipeline { checkpoint = "1h" }
        neap.from(neap.file "in.jsonl"):to(neap.file(function(e) return e.n % 2000 .. ".csv" end, { dir = "out" }))]]
      space:write("in.jsonl", numbers(1, 6000))
      -- A third commit of claims would kill it.
      space:shell(("ulimit -n 256 && NEAP_FAULT=file.claimed:3 %s run p.lua %s"):format(
        process.quote(space.binary), DATA))
      local files = outputs()
      for n = 1, 2000 do
        assert.are.equal(("n\n%d\n%d\n%d\n"):format(n, n + 2000, n + 4000), files[n % 2000 .. ".csv"])
      end
    end)
  end)
end)
