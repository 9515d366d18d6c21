local Workspace = require "tests.support.workspace"

local ORDER = [[
  local Line = neap.record("Line", { { "sku", "string" }, { "qty", "integer", default = 1 } })
  local Order = neap.record("Order", {
    { "id", "integer" }, { "note", "string?" }, { "lines", { Line } }, { "at", "time?" },
  })
]]

describe("records", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function run(script)
    space:script(script)
    return space:neap "run p.lua --workers 1"
  end

  -- Parses JSON Lines into Order, and writes the result.
  local function parse(definitions, lines)
    space:write("in.jsonl", table.concat(lines, "\n") .. "\n")
    return run(definitions .. 'neap.from(neap.file("in.jsonl", { type = Order })):to(neap.stdout())')
  end

  -- Each case is an expression, and the JSON of its value or the message that it raises.
  local function assert_expressions(definitions, cases)
    local functions = {}
    for i, case in ipairs(cases) do functions[i] = ("function() return %s end,"):format(case[1]) end
    local result = run(definitions .. "local outcomes = {} for i, f in ipairs {" .. table.concat(functions, "\n") .. [[
      } do
        local ok, outcome = pcall(f)
        outcomes[i] = ok and neap.json.encode(outcome) or outcome
      end
      neap.from(neap.list(outcomes)):to(neap.stdout { format = "lines" })]])
    assert.equal(0, result.status, result.err)
    local next_line = result.out:gmatch "[^\n]*\n"
    for _, case in ipairs(cases) do assert.equal(case[2] .. "\n", next_line(), case[1]) end
  end

  local function assert_reported(result, messages)
    assert.equal(3, result.status, result.err)
    for _, message in ipairs(messages) do assert.matches(message, result.err, 1, true) end
  end

  it("parse a source: fields in order, defaults filled in, other members dropped", function()
    local result = parse(ORDER, {
      '{"x":1,"at":"2023-11-14T22:13:20.007Z","lines":[{"qty":null,"sku":"a","y":2}],"id":7.0,"note":null}',
      '{"id":340282366920938463463374607431768211455,"note":"n","lines":[],"at":1700000000123}',
    })
    assert.equal('{"id":7,"lines":[{"sku":"a","qty":1}],"at":"2023-11-14T22:13:20.007Z"}\n'
      .. '{"id":340282366920938463463374607431768211455,"note":"n","lines":[],"at":"2023-11-14T22:13:20.123Z"}\n',
      result.out)
  end)

  it("make a dead letter of each mismatch, and name the field", function()
    local result = parse(ORDER, {
      '{"id":1,"lines":[{"sku":"a"},{"sku":"b","qty":7.5}]}', '{"id":"2","lines":[]}', '{"lines":[]}',
      '{"id":null,"lines":[]}', '{"id":5,"lines":{}}', '{"id":6,"lines":[null]}', "[7]",
      '{"id":8,"lines":[],"at":1700000000}', '{"id":9,"lines":[]}',
    })
    assert.equal('{"id":9,"lines":[]}\n', result.out)
    assert_reported(result, {
      "`lines[2].qty` of Order must be an integer, not 7.5", '`id` of Order must be an integer, not "2"',
      "`id` of Order must be an integer, but it is missing", "`id` of Order must be an integer, not null",
      "`lines` of Order must be a list, not an object", "`lines[1]` of Order must be an object, not null",
      "Order must be an object, not a list", "not 1700000000; it looks like epoch seconds",
    })
  end)

  it("read numbers as times in the field's unit or format", function()
    local result = parse([[local Order = neap.record("Order", {
      { "s", "time", unit = "s" }, { "ns", { "time" }, unit = "ns" }, { "day", "time", format = "%Y%m%d" },
    })]], { '{"s":1700000000.007,"ns":[1700000000007000000,1700000000007999999],"day":20240102}' })
    assert.matches('{"s":"2023-11-14T22:13:20.007Z","ns":["2023-11-14T22:13:20.007Z","2023-11-14T22:13:20.007Z"],'
      .. '"day":"2024-01-02T00:00:00', result.out, 1, true)
  end)

  it("keep a time early in 1970 from a typed source to a typed sink", function()
    space:write("in.jsonl", '{"id":1,"lines":[],"at":"1970-01-20T16:13:20.001Z"}\n')
    local result = run(ORDER .. 'neap.from(neap.file("in.jsonl", { type = Order })):to(neap.stdout { type = Order })')
    assert.equal(space:read "in.jsonl", result.out)
  end)

  it("check at a sink, which gets only the fields and leaves the event alone", function()
    local result = run [[
      local Row = neap.record("Row", { { "b", "integer" }, { "a", "string", default = "-" } })
      neap.from(neap.list { { b = 1, c = true }, { a = "x", b = 1.5 } }):map(function(e) return e end)
        :to(neap.file("rows.csv", { type = Row })):to(neap.stdout())]]
    assert.equal("b,a\n1,-\n", (space:read "rows.csv":gsub("\r", "")))
    assert.equal('{"b":1,"c":true}\n', result.out)
    assert_reported(result, { "`b` of Row must be an integer, not 1.5" })
  end)

  it("are built and checked by calling the type", function()
    assert_expressions(ORDER, {
      { 'Order { id = 1, lines = { { sku = "a" }, Line { sku = "b", qty = 2 } } }',
        '{"id":1,"lines":[{"sku":"a","qty":1},{"sku":"b","qty":2}]}' },
      { "Order { id = 1, lines = {}, note = neap.null }", '{"id":1,"lines":[]}' },
      { 'Order { id = 1, lines = {}, at = "1970-01-01T00:00:01Z" }.at', "1000" },
      { "Order { id = 1, lines = {}, at = 20 * 864e5 }.at", "1728000000" },
      { 'getmetatable(Order { id = 1, lines = { { sku = "a" } } }.lines[1]) == Line', "true" },
      { "Order { di = 1, lines = {} }", 'Order has no field "di"; did you mean "id"?' },
      { 'Order { id = 1, lines = { { sku = "a", qyt = 2 } } }',
        '`lines[1]` of Order has no field "qyt"; did you mean "qty"?' },
      { 'Order { id = 1, lines = Line { sku = "a" } }', "`lines` of Order must be a list, not a record Line" },
      { "Order { id = 1 / 0, lines = {} }", "`id` of Order must be an integer, not inf" },
      { "Order()", "Order must be an object, not nil" },
      { "Order { id = 1, lines = {}, at = 1700000000 }", "`at` of Order must be a time, not 1700000000; it looks like"
        .. ' epoch seconds: multiply it by 1000, or give the field `unit = "ms"` if it is in 1970' },
    })
  end)

  it("have methods, and nothing else that an absent field could be taken for", function()
    assert_expressions([[
      local T = neap.record("T", { { "name", "string?" }, { "fields", "any?" }, { "type", "string?" } })
      function T:greet() return "hello " .. (self.name or "nobody") end
    ]], {
      { "T {}:greet()", '"hello nobody"' },
      { "T {}.fields == nil and T {}.type == nil", "true" },
      { "(function() function T:name() end end)()", "T has a field `name`, so a method cannot have that name" },
    })
  end)

  it("copy their defaults, and keep false", function()
    assert_expressions([[
      local T = neap.record("T", {
        { "tags", { "string" }, default = { "a" } }, { "on", "boolean", default = true },
        { "off", "boolean", default = false },
      })
      local changed = T {}
      table.remove(changed.tags)
    ]], {
      { "changed", '{"tags":[],"on":true,"off":false}' },
      { "T { on = false }", '{"tags":["a"],"on":false,"off":false}' },
    })
  end)

  it("can hold themselves, lists of lists, and null items", function()
    assert_expressions([[
      local Node = neap.record("Node", {
        { "kids", { "Node" }, default = {} }, { "grid", { { "number?" } }, optional = true },
      })
    ]], {
      { "Node { kids = { { grid = { { 1, neap.null }, {} } } } }", '{"kids":[{"kids":[],"grid":[[1,null],[]]}]}' },
      { 'Node { kids = { {}, { grid = { {}, { "x" } } } } }',
        '`kids[2].grid[2][1]` of Node must be a number, not "x"' },
    })
  end)

  it("take any text as a field's name", function()
    assert_expressions([=[
      local odd = 'a"]] %s\\ end\0é'
      local T = neap.record("T %d", { { odd, "integer" }, { "end", "boolean?" } })
    ]=], { { "T { [odd] = 4 }[odd]", "4" } })
  end)

  it("work with 1,000 fields", function()
    local members = {}
    for i = 1, 1000 do members[i] = ('"f%d":[%d]'):format(i, i) end
    local line = "{" .. table.concat(members, ",") .. "}"
    local result = parse([[
      local fields = {}
      for i = 1, 1000 do fields[i] = { "f" .. i, { "integer" }, default = {} } end
      local Order = neap.record("Order", fields)
    ]], { line })
    assert.equal(line .. "\n", result.out)
  end)

  it("can bring a format of their own", function()
    space:write("in.txt", "a=1\nb=2\n")
    local result = run [[
      local Pair = neap.record("Pair", { { "key", "string" }, { "n", "integer" } })
      function Pair.from_bytes(bytes) return Pair { key = bytes:sub(1, 1), n = tonumber(bytes:sub(3)) } end
      function Pair:to_json() return { [self.key] = self.n } end
      neap.from(neap.file("in.txt", { type = Pair })):to(neap.stdout())]]
    assert.equal('{"a":1}\n{"b":2}\n', result.out)
  end)

  it("refuse mistakes in a definition", function()
    local function case(fields, message) return { ('neap.record("T", { %s })'):format(fields), message } end
    assert_expressions(ORDER, {
      case('{ "a", "strnig?" }', 'field `a` of T has the unknown type "strnig"; did you mean "string"?'),
      case('{ "a", "float" }', 'field `a` of T has the unknown type "float"; did you mean "number"?'),
      case('{ "a", "string", defualt = "" }', 'field `a` of T has no option "defualt"; did you mean "default"?'),
      case('{ "a", "integer", default = "x" }', 'the default of `a` of T must be an integer, not "x"'),
      case('{ "a", "integer", 1 }',
        "field `a` of T has more than a name and a type; options have names, as in `default = 1`"),
      case('{ "a", { Later } }', "field `a` of T has no type; a record must be defined before the one that holds it"),
      case('{ "a", "string", zone = "UTC" }', "field `a` of T cannot take `zone`, which is for times"),
      case('{ "a", "number", decimal = ";" }', '`decimal` of field `a` of T must be "." or ",", not ";"'),
      case('{ "a", "time", unit = "s", format = "%Y" }', "field `a` of T takes `format` or `unit`, not both"),
      case('{ "a", "any" }, { "a", "any" }', "T has two fields named `a`"),
      case('a = "string"', 'the fields of T must be a list, in their order, such as { { "id", "integer" } }'),
      case('"a", "string"', 'field 1 of T must be a name and a type, such as { "id", "integer" }'),
      { 'neap.record("Line", { { "a", "any" } })', "there is already a record named Line" },
    })
  end)

  it("report a wrong zone at load, at the script's line", function()
    space:script '\nneap.record("T", { { "at", "time", zone = "Mars/Olympus" } })'
    local result = space:neap "check p.lua"
    assert.equal(2, result.status)
    assert.matches('p.lua:2: `zone` of field `at` of T cannot be "Mars/Olympus"', result.err, 1, true)
  end)
end)
