local Workspace = require "tests.support.workspace"
local cjson = require "cjson"

local space
local function with_workspace()
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)
end

describe("a script that does not load", function()
  with_workspace()

  local SOURCE = "neap.from(neap.list { 1 })"
  for _, case in ipairs {
    { "\nlocal x = = 1", "p.lua:2: unexpected symbol near '='" },
    { "\nerror { code = 5 }", 'p.lua:2: {"code":5}' },
    { "", "p.lua: the script reads nothing" },
    { "\nneap.form()", 'p.lua:2: neap has no "form"; did you mean "from"?' },
    { SOURCE .. "\n:fliter(print)", 'p.lua:2: a stream has no step "fliter"; did you mean "filter"?' },
    { SOURCE .. ".map(print)", "p.lua:1: write :map with a colon" },
    { SOURCE .. ":map(5)", "p.lua:1: the function of :map must be a function, not 5" },
    { SOURCE .. "\n:map(print)", "p.lua:2: the stream from map goes to no sink" },
    { SOURCE .. ":to 'out.csv'", "p.lua:1: :to takes a connector" },
    { SOURCE .. ":to(neap.tick '1s')", "p.lua:1: neap.tick cannot be a sink" },
    { "neap.file('a'):map(print)", "p.lua:1: a connector has no `map`; start with neap.from" },
    { SOURCE .. ":route(print, { 'a' }).b:to(neap.null())", 'p.lua:1: this :route has no stream "b"' },
    { "local sink = neap.file('o.csv', { colums = { 'a' } })\n" .. SOURCE .. ":to(sink)",
      'p.lua:1: neap.file has no option "colums"; did you mean "columns"?' },
    { SOURCE .. ":to(neap.file('o', { roll = { byte = 5 } }))", 'did you mean "roll.bytes"?' },
    { SOURCE .. ":to(neap.file('o', { exclude = 'x' }))", "`exclude` is an option of neap.file as a source" },
    { SOURCE .. ":to(neap.stdout { format = 'jsnol' })", 'there is no format "jsnol"; did you mean "jsonl"?' },
    { SOURCE .. ":to(neap.stdout { delimiter = ';;' })", "p.lua:1: neap.stdout: `delimiter` must be one" },
    { SOURCE .. ":to(neap.stdout { columns = { 'a', 'a' } })", 'p.lua:1: neap.stdout: `columns` has "a" twice' },
    { SOURCE .. ":to(neap.stdout { columns = { 'a' } })", "`columns` is for CSV and TSV, but the format is jsonl" },
    { SOURCE .. ":to(neap.file('o.json', { columns = { 'a' } }))", "is for CSV and TSV, but the format is json" },
    { SOURCE .. ":to(neap.file 'o.parquet')", "p.lua:1: neap.file: .parquet files are not supported" },
    { "neap.from(neap.file 'a.csv.XZ'):to(neap.null())", ".XZ files are not supported" },
    { SOURCE .. ":to(neap.file '~/o.csv')", 'write neap.env "HOME" .. "/o.csv"' },
    { SOURCE .. ":to(neap.stdout(), neap.file 'o')", "p.lua:1: :to has an argument too many" },
    { SOURCE .. ":map(print, print)", "p.lua:1: :map has an argument too many, a function" },
    { "neap.from(neap.file 'a', { format = 'csv' })", "p.lua:1: neap.from has an argument too many, a table" },
    { "neap.from(neap.file { 'a', format = 'csv' })", 'list of strings, not a table with the key "format"' },
    { "neap.from(neap.list { 1, nil, 3 })", "a list with no nil in it, but has the key 3" },
    { SOURCE .. ":route(print, { 'a' }):to(neap.null())", "pick one first, as in routes.a:to(...)" },
    { "neap.time.prase 'x'", 'p.lua:1: neap.time has no "prase"; did you mean "parse"?' },
    { "neap.json.decdoe '1'", 'neap.json has no "decdoe"; did you mean "decode"?' },
    { "neap.regex('x'):mtach 'x'", 'has no "mtach"; did you mean "match"?' },
    { "utf8.len 'x'", "use neap.utf8" },
    { "local _ = 'a' .. neap.null", "is neap.null, which is a userdata" },
    { "bit.band(neap.int '7816196644092205130', 1)", "bit.band cannot take an integer of 15 digits or more" },
    { "neap.pipeline { checkpoint = 5 }", "p.lua:1: `checkpoint` of neap.pipeline must be a duration" },
    { "neap.pipeline { on_error = 'stpo' }", 'did you mean "stop"?' },
    { SOURCE .. ":to(neap.file 'o')\n:to(neap.file 'o')", 'p.lua:2: two connectors are named "file:o"' },
    { "neap.from(neap.file 'o'):to(neap.file 'o')", "a pipeline cannot write to its own input" },
    { "neap.param 'limit'", "p.lua:1: the script needs --set limit=VALUE" },
    { "neap.env 'NEAP_TEST_UNSET'", "p.lua:1: the script needs the environment variable NEAP_TEST_UNSET" },
    { "neap.read_file 'none.txt'", "p.lua:1: neap.read_file cannot read none.txt" },
    { "require 'ffi'", 'p.lua:1: there is no module "ffi"' },
    { "io.open 'x'", "p.lua:1: attempt to index global 'io' (a nil value); scripts have no `io`" },
    { "os.execute 'true'", "scripts cannot run commands" },
  } do
    it("says: " .. case[2], function()
      space:script(case[1])
      local run = space:neap "run p.lua"
      assert.equal(2, run.status)
      assert.matches(case[2], run.err, 1, true)
      assert.matches("^error: [^\n]*\n$", run.err)
      assert.not_matches("neap%.%a+:%d", run.err)
    end)
  end
end)

describe("dead letters", function()
  with_workspace()

  local function letters()
    local listed, found = space:neap "dead list p --data data", {}
    assert.equal(0, listed.status)
    for line in listed.out:gmatch "[^\n]+" do
      found[#found + 1] = cjson.decode(line)
      assert.is_number(found[#found].time)
      found[#found].time = nil
    end
    return found
  end

  it("hold the original bytes, the origin, the step and the script's line", function()
    space:write("in.jsonl", '{"o":{"x":1}}\n{ "a": 1 }\n{"o":\255}\n{"o":{"x":3}}\n')
    space:write("helper.lua", "return function(e)\n  e.a = 2\n  return { x = e.o.x }\nend")
    space:script 'neap.from(neap.file "in.jsonl"):map(require "helper"):to(neap.file "out.jsonl")'
    assert.equal(3, space:neap("run p.lua --data data").status)
    assert.equal('{"x":1}\n{"x":3}\n', space:read "out.jsonl")
    local found = letters()
    assert.same({
      id = 1, source = "file:in.jsonl", file = "in.jsonl", line = 2, offset = 14, step = "map", script = "helper.lua",
      script_line = 3, message = "attempt to index field 'o' (a nil value)", format = "jsonl", bytes = '{ "a": 1 }',
    }, found[1])
    assert.same({ "decode", 3, "eyJvIjr/fQ==" }, { found[2].step, found[2].line, found[2].bytes_base64 })
    assert.equal(0, space:neap("run p.lua --data data").status)
    assert.equal(2, #letters())
  end)

  it("place an error in a library call at the caller's line, also in a tail call", function()
    space:script [[neap.from(neap.list { 1, 2 }):map(function(n)
      if n == 1 then print(neap.json.decode "{") end
      return neap.json.decode "["
    end):to(neap.null())]]
    local run = space:neap "run p.lua"
    assert.matches("map: p.lua:2: invalid JSON.*\n  1\n.*map: p.lua:3: invalid JSON.*\n  2\n", run.err)
  end)

  it("come from a function that overflows the stack", function()
    -- The size of its frame decides how much stack is left for the report.
    for locals = 0, 12 do
      space:script("local function deep(n) " .. ("local _ = n "):rep(locals) .. [[return 1 + deep(n) end
        neap.from(neap.list { 1, 2 }):map(function(n) return n == 1 and deep(n) or n end):to(neap.stdout())]])
      local run = space:neap "run p.lua"
      assert.same({ 3, "2\n" }, { run.status, run.out })
      assert.matches("p.lua:%d: stack overflow", run.err)
    end
  end)

  it("never show a secret", function()
    space:write("token", "hunter2hunter2\n")
    space:script [[local token, key = neap.secret "token", neap.env "API_KEY"
      neap.from(neap.list { 1 }):each(function() print(token) error("refused " .. token .. " " .. key) end)]]
    local options = { env = { API_KEY = "swordfish" } }
    local shown = space:neap("run p.lua", options).err .. space:neap("run p.lua --data data", options).err
    assert.equal("refused [secret] [secret]", letters()[1].message)
    assert.not_matches("hunter2", shown)
    assert.not_matches("swordfish", shown)
  end)

  it("stop the pipeline after 1000 in a row, but not after 999", function()
    space:script 'neap.from(neap.file "in.jsonl"):to(neap.stdout())'
    local bad = ("x"):rep(300) .. "\n"
    space:write("in.jsonl", "1\n" .. bad:rep(999) .. "2\n" .. bad:rep(1000) .. "3\n")
    for _, workers in ipairs { 1, 5 } do
      local run = space:neap("run p.lua --workers " .. workers)
      assert.same({ 1, "1\n2\n" }, { run.status, run.out })
      assert.matches("stopped after 1000 failures in a row.*in.jsonl:2001:", run.err)
    end
  end)

  it("are not made with on_error = 'stop', and the mended script goes on", function()
    local lines = {}
    for n = 1, 40000 do lines[n] = ('{"n":%d}\n'):format(n) end
    space:write("in.jsonl", table.concat(lines))
    space:script [[neap.pipeline { on_error = "stop", checkpoint = "1ms" }
      local bad = neap.param("bad", 0)
      neap.from(neap.file "in.jsonl"):filter(function(e) return assert(e.n ~= bad, "no") end):to(neap.file "out.jsonl")
    ]]
    local run = space:neap "run p.lua --data data --set bad=30000"
    assert.equal(1, run.status)
    assert.matches("error: in.jsonl:30000: filter: p.lua:3: no", run.err, 1, true)
    assert.is_true(table.concat(lines, "", 1, 29999) == space:read "out.jsonl")
    assert.equal(0, space:neap("run p.lua --data data").status)
    assert.is_true(table.concat(lines) == space:read "out.jsonl")
    assert.same({}, letters())
  end)
end)
