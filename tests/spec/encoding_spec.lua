local Workspace = require "tests.support.workspace"

describe("events are written", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function write(values, options)
    space:script(("neap.from(neap.list(%s)):to(neap.stdout { %s })"):format(values, options))
    local run = space:neap "run p.lua"
    return run.out, run.err
  end

  local function json_lines(...)
    return ("{ [[%s]] }, { format = 'jsonl' }"):format(table.concat({ ... }, "]], [["))
  end

  it("as CSV with the first event's columns, and cells as they were spelled", function()
    local input = json_lines('{"z":1.50,"a":"x,\\"y","n":null,"o":{"k":[1]}}', '{"o":true,"z":12345678901234567890}')
    assert.equal('z,a,n,o\n1.50,"x,""y",,"{""k"":[1]}"\n12345678901234567890,,,true\n',
      (write(input, "format = 'csv'")))
  end)

  it("as CSV with given columns, leaving out other members", function()
    assert.equal("b;c\n2;\n",
      (write("{ { a = 1, b = 2 } }", "format = 'csv', columns = { 'b', 'c' }, delimiter = ';'")))
    assert.equal("1\t2\n", (write("{ { a = 1, b = 2 } }", "format = 'tsv', header = false")))
    assert.equal("b\n", (write("{}", "format = 'csv', columns = { 'b' }")))
    assert.equal('b\n""\n', (write("{ { a = 1 } }", "format = 'csv', columns = { 'b' }")))
  end)

  it("as CSV from lists, cell by cell", function()
    assert.equal("1,a\nx\n", (write("{ { 1, 'a' }, 'x' }", "format = 'csv'")))
  end)

  it("as a dead letter if a member is outside the inferred columns", function()
    local out, log = write("{ { a = 0 / 0, x = 1 }, { a = 1 }, { a = 2, b = 3 } }", "format = 'csv'")
    assert.equal("a\n1\n", out)
    assert.matches("cannot write `b`: the first event set the columns.*`columns`", log)
  end)

  it("with a guard on cells that a spreadsheet would run", function()
    local cells = "{ { '=1+1', '@x', '+cmd', '-2+x', '-85.98', '-3:30', '-1e5', '+1 555', -1e-7, 'a=b' } }"
    assert.equal("'=1+1,'@x,'+cmd,'-2+x,-85.98,-3:30,-1e5,+1 555,-1e-07,a=b\n", (write(cells, "format = 'csv'")))
    assert.equal("=1\n", (write("{ '=1' }", "format = 'csv', formulas = true")))
    assert.equal("'=h\n1\n", (write("{ { ['=h'] = 1 } }", "format = 'csv'")))
  end)

  it("as lines, bytes or one JSON array", function()
    assert.equal('a\n\255\n5\n{"k":1}\n', (write([[{ "a", "\255", 5, { k = 1 } }]], "format = 'lines'")))
    assert.equal("a\0b", (write([[{ "a\0", "b" }]], "format = 'bytes'")))
    assert.equal("[1,null]", (write("{ 1, neap.tombstone }", "format = 'json'"):gsub("%s", "")))
  end)

  it("on one line, even if they were laid out over several", function()
    assert.equal('{"a":[1,"x y"]}\n', (write([[{ '{\n  "a": [1,\n "x y"]\n}' }, { format = 'json' }]], "")))
  end)

  it("with the columns of each computed file's own first event, also after a restart", function()
    space:write("in.jsonl", '{"t":"a","x":1}\n{"y":2,"t":"b"}\n')
    space:script [[neap.from(neap.file "in.jsonl"):to(neap.file(function(e) return e.t .. ".csv" end, { dir = "o" }))]]
    assert.equal(0, space:neap("run p.lua --data data").status)
    space:append("in.jsonl", '{"t":"b","y":3}\n')
    assert.equal(0, space:neap("run p.lua --data data").status)
    assert.same({ "t,x\na,1\n", "y,t\n2,b\n3,b\n" }, { space:read "o/a.csv", space:read "o/b.csv" })
  end)
end)
