local Workspace = require "tests.support.workspace"

describe("a record read from CSV", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function run(fields, csv, options)
    space:write("in.csv", csv)
    space:script(([[
      local Point = neap.record("Point", { { "x", "integer" } })
      local T = neap.record("T", { %s })
      neap.from(neap.file("in.csv", { type = T, %s })):to(neap.stdout())]]):format(fields, options or ""))
    return space:neap "run p.lua --workers 1"
  end

  -- Each case is a cell and its JSON, or a cell, false and the hint that its error must give.
  local function assert_cells(field, cases)
    local rows, expected = { "n,v" }, {}
    for i, case in ipairs(cases) do
      rows[i + 1] = ('%d,"%s"'):format(i, (case[1]:gsub('"', '""')))
      if case[2] then expected[#expected + 1] = ('{"n":%d,"v":%s}\n'):format(i, case[2]) end
    end
    local result = run(('{ "n", "integer" }, { "v", %s }'):format(field), table.concat(rows, "\n") .. "\n")
    assert.equal(table.concat(expected), result.out, result.err)
    for _, case in ipairs(cases) do
      local hint = case[3] and ('not "%s"; %s'):format(case[1], case[3])
      if hint then assert.matches(hint, result.err, 1, true) end
    end
  end

  local DECIMAL = "its mark may set off thousands or decimals, so give the field `decimal"

  it("converts numbers that can mean only one thing", function()
    assert_cells('"number"', {
      { "1.5", "1.5" }, { " -2 ", "-2" }, { "+3", "3" }, { ".5", "0.5" }, { "1e3", "1000" }, { "1.234", "1.234" },
      { "2.5E-1", "0.25" }, { "12,5", "12.5" }, { "0,125", "0.125" }, { "1234,567", "1234.567" },
      { "1,234.5", "1234.5" }, { "1.234,5", "1234.5" }, { "1,234,567", "1234567" }, { "12,34,567.5", "1234567.5" },
      { "1 234,5", "1234.5" }, { "1\u{202f}234\u{a0}", "1234" }, { "1'234.5", "1234.5" }, { "\u{2212}4", "-4" },
      { "9007199254740993", "9007199254740993" }, { "-122.41941550000001", "-122.41941550000001" },
      { "1,234", false, DECIMAL }, { "1e999", false, "it is too large" }, { "100e999", false, "it is too large" },
      { "0x10", false }, { "-0X1", false }, { "0b11", false }, { "inf", false }, { "-inf", false }, { "NaN", false },
      { "1,23,4", false }, { "1.2.3", false }, { "1 2", false }, { "5%", false }, { "-", false }, { ".", false },
      { "", false }, { "1e", false }, { "--1", false }, { "1,234.567,8", false },
    })
  end)

  it("follows `decimal`", function()
    assert_cells('"number", decimal = ","', {
      { "1,234", "1.234" }, { "1.234", "1234" }, { "-1.234,5", "-1234.5" }, { "7", "7" },
      { "1.5", false }, { "1,2,3", false },
    })
    assert_cells('"number", decimal = "."', { { "1,234", "1234" }, { "1.234", "1.234" }, { "12,5", false } })
    assert_cells('"integer", decimal = ","', { { "1.000", "1000" }, { "1,000", "1" }, { "1,5", false } })
  end)

  it("converts integers of any length, and none that has lost digits", function()
    assert_cells('"integer"', {
      { "007", "7" }, { "7.0", "7" }, { "1e5", "100000" }, { "1.234.567", "1234567" },
      { "1700000000123", "1700000000123" }, { "-018446744073709551615", "-18446744073709551615" },
      { "9007199254740993.00", "9007199254740993" },
      { "7.5", false }, { "7.0000000000000000001", false }, { "15e-1", false },
      { "1.000", false, DECIMAL }, { "1,000", false, DECIMAL }, { "1.23457E+15", false, "its last digits may" },
    })
  end)

  it("converts booleans", function()
    assert_cells('"boolean"', {
      { "true", "true" }, { "TRUE", "true" }, { " Yes", "true" }, { "1", "true" },
      { "False", "false" }, { "n", "false" }, { "0", "false" }, { "2", false }, { "maybe", false },
    })
  end)

  it("converts times that can mean only one instant", function()
    local noon = '"2024-12-25T12:30:05.007Z"'
    assert_cells('"time"', {
      { "2024-12-25T13:30:05.007+01:00", noon }, { "2024-12-25 12:30:05.007", noon }, { "1735129805007", noon },
      { "25/12/2024 12:30:05.007", noon }, { "12/25/2024 12:30:05.007 PM", noon }, { "25.12.2024 12:30:05.007", noon },
      { "Dec 25, 2024 12:30:05.007", noon }, { "25-Dec-2024 12:30:05.007", noon },
      { "Wed, 25 Dec 2024 13:30:05.007 +0100", noon }, { "2024/3/4 1:02:03.004 pm", '"2024-03-04T13:02:03.004Z"' },
      { "01/02/2024", false, 'either the day or the month may come first, so give the field `format = "%d/%m/%Y"`' },
      { "1735129805", false, "digits can mean many times" }, { "20241225", false, "digits can mean many times" },
      { "45651", false }, { "12/25/24", false, "give the field a `format`" }, { "2024-02-30", false },
      { "31/02/2024", false }, { "25/12/2024 soon", false },
    })
  end)

  it("follows `format`, `zone` and `unit`", function()
    local time = '"2024-02-01T09:00:00.001Z"'
    assert_cells('"time", format = "%d/%m/%Y %H:%M:%S", zone = "Europe/Oslo"',
      { { "01/02/2024 10:00:00.001", time }, { "2024-02-01T09:00:00.001Z", time }, { "12/25/2024 10:00:00", false } })
    assert_cells('"time", unit = "s"', { { "1706778000.001", time }, { "1706778000001", false } })
  end)

  it("reads lists and records from JSON text", function()
    assert_cells("{ Point }", {
      { '[{"x":1,"y":2}]', '[{"x":1}]' }, { " [] ", "[]" }, { '[{"x":"1"}]', false },
      { "a;b", false, "a cell holds one as JSON text" },
    })
  end)

  it("takes an empty cell as absent, except for a required string", function()
    local result = run([[{ "a", "string" }, { "b", "string?" }, { "c", "string", default = "c" }, { "d", "number?" },
      { "e", "integer", default = 0, absent = { "NA" } }]], "a,b,c,d,e\n,,, ,NA\n x ,y,z,1,2\n")
    assert.equal('{"a":"","c":"c","e":0}\n{"a":" x ","b":"y","c":"z","d":1,"e":2}\n', result.out)
  end)

  it("matches headers exactly, or else loosely", function()
    local result = run('{ "first_name", "string" }, { "id", "integer" }, { "ärende", "string" }, { "age", "number?" }',
      "ID,id,First Name,ÄRENDE,other\n1,2,Ada,x,y\n")
    assert.equal('{"first_name":"Ada","id":2,"ärende":"x"}\n', result.out)
  end)

  it("does not choose between two near headers", function()
    local result = run('{ "user_id", "integer" }', "User ID,userId\n1,2\n")
    assert.equal("", result.out)
    assert.matches('`user_id` of T has no column of exactly its name, and "userId" is not', result.err, 1, true)
  end)

  it("tells a missing column from an empty cell", function()
    assert.matches('`price` of T must be a number, but there is no such column; did you mean "prise"?',
      run('{ "price", "number" }', "sku,prise\na,1\n").err, 1, true)
    assert.matches("`price` of T must be a number, but its cell has no value",
      run('{ "price", "number" }', "sku,Price\na,\n").err, 1, true)
  end)

  it("reads a wide row, with each field's own options", function()
    local fields, headers, row, members = {}, {}, {}, {}
    for i = 1, 500 do
      local choice = ({
        { '"number", decimal = ","', "1.000", "1000" }, { '"number"', "1.5", "1.5" },
        { '"integer", default = ' .. i, "", i }, { '"string"', "s" .. i, '"s' .. i .. '"' },
      })[i % 4 + 1]
      fields[i], headers[i] = ('{ "f%d", %s }'):format(i, choice[1]), (i % 3 == 0 and "F " or "f") .. i
      row[i], members[i] = choice[2], ('"f%d":%s'):format(i, choice[3])
    end
    local good = table.concat(row, ",")
    row[401] = "x"
    local result = run(table.concat(fields, ","),
      table.concat({ table.concat(headers, ","), good, table.concat(row, ","), "" }, "\n"))
    assert.equal("{" .. table.concat(members, ",") .. "}\n", result.out)
    assert.matches('`f401` of T must be a number, not "x"', result.err, 1, true)
  end)

  it("takes cells by position when there is no header", function()
    assert.equal('{"a":1,"b":"x"}\n', run('{ "a", "integer" }, { "b", "string" }', "1,x,more\n", "header = false").out)
  end)
end)
