local Workspace = require "tests.support.workspace"
local reading = require "tests.support.reading"

local BOM = "\239\187\191"

describe("reading", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function run(name, text, options)
    if text then space:write(name, text) end
    return reading.run(space, ("neap.file(%q, { %s })"):format(name, options or ""))
  end

  local function read(...)
    local result = run(...)
    assert.equal(0, result.status, result.err)
    return result.out
  end

  local function assert_fails(status, message, result)
    assert.equal(status, result.status, result.err)
    assert.matches(message, result.err, 1, true)
  end

  describe("lines and JSON", function()
    it("gives a last line that has no newline", function()
      assert.equal(reading.lines("red", "", "blue"), read("a.txt", "red\r\n\nblue"))
    end)

    it("skips blank lines and byte-order marks in JSON Lines", function()
      assert.equal("1\n2\n", read("a.jsonl", BOM .. "1\r\n \r\n" .. BOM .. "2\r\n"))
    end)

    it("takes a whole file as bytes", function()
      assert.equal('"a\\r\\n\\nb"\n', read("a.dat", "a\r\n\nb", "format = 'bytes'"))
    end)

    it("tells arrays, documents and lines apart when the name says nothing", function()
      for _, text in ipairs { '[{"n":1},\n{"n":2}]', '{\n  "n": 1\n}\n{\n  "n": 2\n}\n', '{"n":1}\n{"n":2}\n' } do
        assert.equal('{"n":1}\n{"n":2}\n', (read("data", text):gsub(" ", "")))
      end
    end)

    it("streams an array that is far longer than one event may be", function()
      local text = "[" .. reading.numbered('{"n":#},', 1, 50000) .. "0]"
      assert.equal(reading.numbered('{"n":#}\n', 1, 50000) .. "0\n", read("a.json", text, "max_event = 100"))
    end)

    it("names the line of a broken document, and goes on", function()
      local result = run("a.json", '{"n":1}\n{"n":\n{"n":3}\n{"n":4}\n')
      assert_fails(3, "a.json:2", result)
      assert.same({ '{"n":1}\n{"n":3}\n{"n":4}\n', 1 }, { result.out, reading.dead_letters(result) })
    end)

    it("reports an array that is cut short", function()
      assert_fails(3, "closing bracket", run("a.json", '[{"n":1},'))
    end)

    it("makes one dead letter of a record over the limit", function()
      local long = ("x\n"):rep(150000)
      local one_line = long:gsub("\n", " ")
      for name, case in pairs {
        ["a.txt"] = { "a\n" .. one_line .. "\nb\n", reading.lines("a", "b") },
        ["a.jsonl"] = { '1\n"' .. one_line .. '"\n2\n', "1\n2\n" },
        ["a.json"] = { '[1,["' .. one_line .. '"],2]', "1\n2\n" },
        ["a.csv"] = { 'n\n1\n"' .. long .. '"\n2\n', '{"n":"1"}\n{"n":"2"}\n' },
      } do
        local result = run(name, case[1], "max_event = 150000")
        assert_fails(3, "max_event", result)
        assert.same({ case[2], 1 }, { result.out, reading.dead_letters(result) })
      end
    end)

    it("takes a percent sign in `multiline.start` as text", function()
      assert.equal('"%SYS a\\n b"\n"%d c"\n',
        read("a.log", "%SYS a\n b\n%d c", [[multiline = { start = "^%SYS|^\\%d " }]]))
    end)

    it("joins the lines of a multiline event", function()
      assert.equal(reading.lines("stray", "1 a\\n  b\\n\\n  c", "2 d"),
        read("a.log", "stray\r\n1 a\r\n  b\r\n\r\n  c\r\n2 d", [[multiline = { start = "^\\d+ " }]]))
    end)
  end)

  describe("tables", function()
    local CLEAN = '{"sku":"k9","qty":"4"}\n{"sku":"m2","qty":"7"}\n'

    for name, text in pairs {
      ["a byte-order mark, quotes and CRLF"] = BOM .. '"sku","qty"\r\nk9,4\r\nm2,7\r\n',
      ["lone CRs"] = "sku,qty\rk9,4\rm2,7\r",
      ["semicolons"] = "sku;qty\nk9;4\nm2;7\n",
      ["tabs"] = "sku\tqty\nk9\t4\nm2\t7\n",
      ["bars"] = "sku|qty\nk9|4\nm2|7",
      ["a sep= line"] = "sep=:\r\nsku:qty\r\nk9:4\r\nm2:7\r\n",
      ["blank rows"] = "\n,\nsku,qty\n\nk9,4\n,\nm2,7\n\n",
      ["titles"] = "Stock\nAs of May 3, 2024, by Ann\n\nsku,qty\nk9,4\nm2,7\n",
      ["a padded title"] = "Stock;\n;\nsku;qty\nk9;4\nm2;7\n",
      ["a space after each delimiter"] = 'sku, "qty"\nk9, "4"\nm2,"7"\n',
      ["padded names"] = " sku , qty\nk9,4\nm2,7\n",
      ["empty columns at the right"] = "sku,qty,,\nk9,4,,\nm2,7,,\n",
      ["a delimiter after each row"] = "sku,qty\nk9,4,\nm2,7,\n",
    } do
      it("reads CSV with " .. name, function() assert.equal(CLEAN, read("a.csv", text)) end)
    end

    it("logs each title that it skips", function()
      assert.matches("a.csv:1: skipped a title.*Stock", run("a.csv", "Stock\nsku,qty\nk9,4\n").err)
    end)

    it("is not misled by decimal commas", function()
      assert.equal('{"a":"1,5","b":"2,5"}\n{"a":"3,5","b":"4"}\n', read("a.csv", "a;b\n1,5;2,5\n3,5;4\n"))
    end)

    it("keeps the spaces in cells, unless every row has one after each delimiter", function()
      assert.equal('{"a":"1","b":" x"}\n', read("a.csv", "a,b\n1, x\n"))
      assert.equal('{"a":"1","b":"x, \\ny"}\n', read("a.csv", 'a, b\n1, "x, \ny"\n'))
      assert.equal('{"a":"1","b":" x"}\n', read("a.csv", "a, b\n1, x\n", "delimiter = ','"))
    end)

    it("keeps a single column whole", function()
      assert.equal('{"tags":"a;b"}\n{"tags":"c"}\n{"tags":"d"}\n', read("a.csv", "tags\na;b\nc\nd\n"))
    end)

    it("refuses to guess, and names the option that settles it", function()
      assert_fails(1, "`delimiter`", run("a.csv", "a,b;c\n1,2;3\n"))
      assert.equal('{"a,b":"1,2","c":"3"}\n', read("a.csv", nil, "delimiter = ';'"))
      assert_fails(1, "`header`", run("b.csv", "name\nAnn,red\nBo,blue\n"))
      assert.equal('{"Ann":"Bo","red":"blue"}\n', read("b.csv", nil, "header = 2"))
    end)

    it("makes names unique", function()
      assert.equal('{"a":"1","column_2":"2","a_3":"3","a_2":"4"}\n', read("a.csv", "a,,a,a_2\n1,2,3,4\n"))
    end)

    it("takes the names from the script", function()
      assert.equal('["k9","4"]\n["m2","7"]\n', read("a.csv", "k9;4\nm2;7\n", "header = false"))
      assert.equal(CLEAN, read("a.csv", nil, "header = { 'sku', 'qty' }"))
      assert.equal(CLEAN, read("a.csv", nil, "header = false, columns = { 'sku', 'qty' }"))
      assert.equal(CLEAN, read("b.txt", "A,B\nk9,4\nm2,7\n", "header = true, columns = { 'sku', 'qty' }"))
    end)

    it("loses only the row that has an unclosed quote", function()
      local result = run("a.csv", 'sku,qty\nk9,4\nx,"5\nm2,7\n')
      assert_fails(3, "a.csv:3", result)
      assert.same({ CLEAN, 1 }, { result.out, reading.dead_letters(result) })
    end)

    it("takes stray quotes in TSV as text", function()
      assert.equal('{"a":"\\"Hi\\" she said","b":"\\"5"}\n{"a":"x","b":"6\\""}\n{"a":"y","b":"p\\nq"}\n',
        read("a.tsv", 'a\tb\n"Hi" she said\t"5\nx\t6"\ny\t"p\nq"\n'))
    end)
  end)

  describe("encodings and compression", function()
    it("converts from the encoding that is named, and from UTF-16 by its mark", function()
      assert.equal(reading.lines "café €", read("a.txt", "caf\233 \128\n", "encoding = 'windows-1252'"))
      assert.equal('{"a":"é"}\n', read("le.csv", "\255\254a\0\r\0\n\0\233\0\r\0\n\0"))
      assert.equal('{"a":"é"}\n', read("be.csv", "\254\255\0a\0\n\0\233"))
    end)

    it("makes a dead letter of an event with bytes that are no character", function()
      local result = run("a.txt", "\255\254a\0\n\0\0\216\n\0b\0\n\0")
      assert.same({ 3, reading.lines("a", "b") }, { result.status, result.out })
    end)

    it("names `encoding` for a header that is not UTF-8", function()
      assert_fails(1, "`encoding`", run("a.csv", "caf\233,b\n1,2\n"))
    end)

    for tool, extension in pairs { gzip = "gz", zstd = "zst" } do
      local name = "a.jsonl." .. extension
      local text = reading.numbered('{"n":#}\n', 1, 40000)

      it("reads joined " .. tool .. " files", function()
        space:write("a", text)
        space:shell(("(%s -c a; %s -c a) > %s"):format(tool, tool, name))
        assert.equal(text .. text, read(name))
      end)

      it("fails on " .. tool .. " data that is cut short or corrupt", function()
        space:write("a", text)
        local packed = space:shell(tool .. " -c a")
        assert_fails(1, name .. ": the " .. tool .. " data is cut short", run(name, packed:sub(1, -20)))
        assert_fails(1, "corrupt", run(name, packed:sub(1, -5) .. "oops"))
        assert_fails(1, "corrupt", run(name, "plain text\n"))
      end)
    end
  end)

  it("refuses options that make no sense, at load", function()
    for options, message in pairs {
      ["delimiter = ';;'"] = "one ASCII character",
      ["columns = { 'a' }"] = "needs `header`",
      ["header = { 'a', 'a' }"] = "twice",
      ["header = 0"] = "from 1",
      ["format = 'jsonl', header = false"] = "for CSV and TSV",
      ["encoding = 'klingon'"] = "no encoding",
      ["multiline = { start = '(' }"] = "multiline.start",
      ["multiline = { start = '^%d+ ' }"] = "%d belongs to Lua's patterns",
      ["multiline = { timeout = '1s' }"] = "needs `start`",
      ["max_event = '2GB'"] = "1 GiB",
      ["start = 'end'"] = "byte offset",
    } do
      assert_fails(2, message, run("a.csv", "", options))
    end
  end)
end)
