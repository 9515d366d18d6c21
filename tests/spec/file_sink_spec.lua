local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local ONE, TWO, THREE = '{"n":1}\n', '{"n":2}\n', '{"n":3}\n'
local DATA = "--data data"

describe("the file sink", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function pipe(sink, input)
    space:script('neap.pipeline { checkpoint = "10ms" }; neap.from(neap.file "in.jsonl"):to(neap.file(' .. sink .. "))")
    space:write("in.jsonl", input)
  end

  local function run(flags)
    local result = space:neap("run p.lua " .. (flags or ""))
    assert.are.equal(0, result.status, result.err)
    return result
  end

  local function refused(message, flags)
    local result = space:neap("run p.lua " .. (flags or ""))
    assert.are.equal(1, result.status, result.err)
    assert.matches(message, result.err, 1, true)
  end

  local function crash(fault)
    assert.are.equal(137, space:neap("run p.lua " .. DATA, { env = { NEAP_FAULT = fault } }).status)
  end

  local function await_file(name, text)
    process.await(name, function() return space:read(name) == text end)
  end

  describe("without --data", function()
    it("makes directories and replaces the old file, even with nothing", function()
      pipe('"a/b/out.jsonl"', ONE .. TWO)
      run()
      assert.are.equal(ONE .. TWO, space:read "a/b/out.jsonl")
      space:write("in.jsonl", "")
      run()
      assert.are.equal("", space:read "a/b/out.jsonl")
    end)

    it("leaves a valid file when no event comes", function()
      for sink, case in pairs {
        ['"o.json"'] = { "cat o.json", "[]\n" },
        ['"o.csv", { columns = { "a", "b" } }'] = { "cat o.csv", "a,b\n" },
        ['"o.jsonl.gz"'] = { "gzip -dc o.jsonl.gz", "" },
        ['"o.json.zst"'] = { "zstd -dc o.json.zst", "[]\n" },
      } do
        pipe(sink, "")
        run()
        assert.are.equal(case[2], space:shell(case[1]))
      end
    end)

    it("never touches an input, under any name", function()
      space:shell "touch in.jsonl && ln -s in.jsonl soft.jsonl && ln in.jsonl hard.jsonl"
      for _, sink in ipairs { '"./in.jsonl"', '"soft.jsonl"', '"hard.jsonl"', 'function() return "in.jsonl" end' } do
        pipe(sink, ONE)
        refused "is an input"
        refused("is an input", DATA)
        assert.are.equal(ONE, space:read "in.jsonl")
      end
    end)

    it("reports a full disk and a directory", function()
      pipe('"/dev/full"', ONE)
      refused "No space left"
      space:shell "mkdir taken"
      pipe('"taken"', ONE)
      refused "taken is a directory"
    end)

    it("refuses options that cannot work", function()
      for _, sink in ipairs { '"out/"', '""', '"o.csv", { roll = { bytes = 0 } }' } do
        pipe(sink, ONE)
        assert.are.equal(2, space:neap("run p.lua").status, sink)
      end
    end)
  end)

  describe("with append", function()
    local function appended(name, before, flags)
      pipe(('"%s", { append = true }'):format(name), ONE)
      space:write(name, before)
      run(flags)
      return space:read(name)
    end

    it("starts on a new line", function()
      assert.are.equal('{"n":0}\n' .. ONE, appended("o.jsonl", '{"n":0}'))
      assert.are.equal('{"n":0}\n' .. ONE, appended("o.jsonl", '{"n":0}\n', DATA))
    end)

    it("keeps one header, however it was saved", function()
      assert.are.equal('\239\187\191"n"\r\n0\r\n1\n', appended("o.csv", '\239\187\191"n"\r\n0\r\n'))
      assert.are.equal("n\n1\n", appended("o.csv", "n"))
      space:write("o.csv", "m\n0\n")
      refused "its header is `m`, but the new rows have `n`"
      assert.are.equal("m\n0\n", space:read "o.csv")
    end)

    it("continues an array, and refuses anything else", function()
      assert.are.equal('[ "]\\"",\n{"n":1}\n]\n', appended("o.json", '[ "]\\"" ]\r\n\n'))
      assert.are.equal('[\n{"n":1}\n]\n', appended("o.json", "[ ]"))
      for _, text in ipairs { "[1]\n[2]\n", "[\n[1]", ONE } do
        space:write("o.json", text)
        refused "one whole JSON array"
        assert.are.equal(text, space:read "o.json")
      end
    end)

    it("looks inside compressed files", function()
      for extension, tool in pairs { gz = "gzip", zst = "zstd" } do
        pipe(('"o.csv.%s", { append = true }'):format(extension), ONE)
        space:shell(("printf 'n\\n0' | %s > o.csv.%s"):format(tool, extension))
        run()
        assert.are.equal("n\n0\n1\n", space:shell(tool .. " -dc o.csv." .. extension))
        space:shell("truncate -s -2 o.csv." .. extension)
        refused "cut short"

        pipe(('"o.json.%s", { append = true }'):format(extension), ONE)
        run()
        run()
        assert.are.equal('[\n{"n":1},\n{"n":1}\n]\n', space:shell(tool .. " -dc o.json." .. extension))
      end
    end)

    it("keeps nothing aside after a halt, unless another writer has added to the file", function()
      space:script [[neap.pipeline { on_error = "stop" }
        neap.from(neap.file "in.jsonl"):to(neap.file("o.jsonl", { append = true }))]]
      space:write("in.jsonl", ONE .. "bad\n")
      space:write("o.jsonl", "before\n")
      for _ = 1, 3 do refused("in.jsonl:2", DATA) end
      assert.are.equal("before\n" .. ONE, space:read "o.jsonl")
      assert.not_matches("cut", space:shell "ls -A")
      space:append("o.jsonl", "theirs\n")
      for _ = 1, 2 do refused("in.jsonl:2", DATA) end
      assert.are.equal(ONE .. "theirs\n", space:shell "cat .o.jsonl.cut-*")
    end)

    it("keeps aside what it cuts after a crash, which may be another writer's", function()
      pipe('"o.jsonl", { append = true }', ONE)
      space:write("o.jsonl", "before\n")
      crash "batch.delivered:1"
      space:append("o.jsonl", "theirs\n")
      assert.matches("kept beside it", run(DATA).err)
      assert.are.equal("before\n" .. ONE, space:read "o.jsonl")
      assert.are.equal(ONE .. "theirs\n", space:shell "cat .o.jsonl.cut-*")
    end)
  end)

  describe("with --data", function()
    local function run_one_then_add_two(sink)
      pipe(sink or '"o.jsonl"', ONE)
      run(DATA)
      space:append("in.jsonl", TWO)
    end

    it("continues an array", function()
      pipe('"o.json"', "")
      run(DATA)
      assert.are.equal("[]\n", space:read "o.json")
      run_one_then_add_two '"o.json"'
      run(DATA)
      run(DATA)
      assert.are.equal('[\n{"n":1},\n{"n":2}\n]\n', space:read "o.json")
    end)

    it("refuses a file that it did not write", function()
      pipe('"o.jsonl"', ONE)
      space:write("o.jsonl", "precious\n")
      refused("append = true", DATA)
      assert.are.equal("precious\n", space:read "o.jsonl")
    end)

    it("starts anew, with a header, after the file is moved, removed or emptied", function()
      for _, command in ipairs { "mv o.csv old.csv", "rm o.csv", ": > o.csv" } do
        space:shell "rm -rf data o.csv"
        run_one_then_add_two '"o.csv"'
        space:shell(command)
        assert.matches("started anew", run(DATA).err)
        assert.are.equal("n\n2\n", space:read "o.csv")
      end
    end)

    it("keeps what someone added after a clean stop", function()
      run_one_then_add_two()
      space:append("o.jsonl", "mine")
      assert.matches("another program has added", run(DATA).err)
      assert.are.equal(ONE .. "mine\n" .. TWO, space:read "o.jsonl")
    end)

    it("refuses a file that is shorter or changed, and loses no event", function()
      run_one_then_add_two()
      space:write("o.jsonl", "{")
      refused("fewer than the 8", DATA)
      space:write("o.jsonl", THREE)
      refused("changed or replaced", DATA)
      assert.are.equal(THREE, space:read "o.jsonl")
      space:write("o.jsonl", ONE)
      run(DATA)
      assert.are.equal(ONE .. TWO, space:read "o.jsonl")
    end)

    it("refuses new columns under an old header", function()
      run_one_then_add_two '"o.csv"'
      pipe('"o.csv", { columns = { "n", "m" } }', ONE .. TWO)
      refused("its header is `n`", DATA)
      assert.are.equal("n\n1\n", space:read "o.csv")
    end)

    it("cuts no other file after a crash, though it may have the same inode", function()
      pipe('"o.jsonl"', ONE)
      crash "batch.delivered:1"
      process.sleep(0.02) -- times of birth come from a clock that ticks every few milliseconds
      space:shell "rm o.jsonl && echo precious > o.jsonl"
      refused("did not write it", DATA)
      assert.are.equal("precious\n", space:read "o.jsonl")
    end)

    it("resumes in a copy of the directory", function()
      run_one_then_add_two()
      space:shell "cp o.jsonl copy && mv copy o.jsonl"
      run(DATA)
      assert.are.equal(ONE .. TWO, space:read "o.jsonl")
    end)

    it("follows a rotation while it runs, and leaves the old file whole", function()
      pipe('"o.json"', ONE)
      local child = space:start("run p.lua --follow " .. DATA)
      await_file("o.json", '[\n{"n":1}')
      space:shell "mv o.json old.json"
      await_file("old.json", '[\n{"n":1}\n]\n')
      space:append("in.jsonl", TWO)
      await_file("o.json", '[\n{"n":2}')
      child:signal "TERM"
      assert.are.equal(0, child.finish().status)
      assert.are.equal('[\n{"n":2}\n]\n', space:read "o.json")
    end)
  end)

  describe("on a file that is taken", function()
    it("refuses a second sink", function()
      space:write("in.jsonl", ONE)
      space:shell "echo old > o.jsonl && ln -s o.jsonl link.jsonl"
      for second, message in pairs { ["./o.jsonl"] = "two sinks", ["link.jsonl"] = "another sink" } do
        space:script(('neap.from(neap.file "in.jsonl"):to(neap.file "o.jsonl"):to(neap.file %q)'):format(second))
        refused(message)
        assert.are.equal("old\n", space:read "o.jsonl")
      end
    end)

    it("refuses a second pipeline", function()
      for sink, name in pairs {
        ['"o.jsonl"'] = "o.jsonl",
        ['"r.jsonl", { roll = { bytes = 8 } }'] = "r-000000001.jsonl",
      } do
        pipe(sink, ONE .. (name == "o.jsonl" and "" or TWO))
        local child = space:start "run p.lua --follow"
        await_file(name, ONE)
        refused "is writing to"
        assert.are.equal(ONE, space:read(name))
        child:signal "TERM"
        assert.are.equal(0, child.finish().status)
      end
    end)
  end)

  describe("on a pipe or device", function()
    it("writes to /dev/stdout where the shell left it, and to /dev/null", function()
      pipe('"/dev/stdout"', ONE)
      space:shell(("echo first > log && %s run p.lua %s >> log"):format(process.quote(space.binary), DATA))
      assert.are.equal("first\n" .. ONE, space:read "log")
      pipe('"/dev/null"', ONE)
      assert.are.equal("", run(DATA).out)
    end)

    it("ends a FIFO, with or without events", function()
      space:shell "mkfifo o.json.gz"
      for input, expected in pairs { [ONE] = '[\n{"n":1}\n]\n', [""] = "[]\n" } do
        pipe('"o.json.gz"', input)
        local reader = space:spawn "exec gzip -dc < o.json.gz"
        run()
        assert.are.equal(expected, reader.finish().out)
      end
    end)
  end)
end)
