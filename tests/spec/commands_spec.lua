local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"

describe("the command line", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("prints its version and help", function()
    assert.matches("^neap %d+%.%d+%.%d+\n$", space:neap("--version").out)
    assert.matches("neap run SCRIPT.*neap check SCRIPT.*neap dead list NAME", space:neap("--help").out)
    local help = space:neap "run --help"
    assert.equal(0, help.status)
    assert.matches("%-%-data DIR.*%-%-workers N.*%-%-follow", help.out)
  end)

  for arguments, message in pairs {
    [""] = "Usage:", ["walk"] = 'no command "walk"', ["dead lost"] = 'no command "dead lost"',
    ["run"] = "SCRIPT is missing", ["run a b"] = '"b" is one word too many', ["run a --fast"] = "no option --fast",
    ["run a --workers 0"] = "from 1 to 256", ["run a --set x"] = "NAME=VALUE", ["run a --data"] = "--data needs DIR",
    ["run none.lua"] = "cannot read none.lua: No such file",
  } do
    it(("refuses `neap %s`"):format(arguments), function()
      local run = space:neap(arguments)
      assert.same({ 2, "" }, { run.status, run.out })
      assert.matches(message, run.err, 1, true)
    end)
  end

  it("converts each --set to its default's type, and refuses one that is unused", function()
    space:script [[neap.from(neap.list {
      { neap.param "s", neap.param("n", 1), neap.param("b", true), neap.param("l", {}), neap.param("d", "kept") }
    }):to(neap.stdout())]]
    assert.equal('["a=5",2.5,false,[1],"kept"]\n',
      space:neap("run p.lua --set s=a=5 --set=n=2.5 --set b=no --set l=[1]").out)
    assert.matches("--set n must be a number", space:neap("run p.lua --set s= --set n=0x10").err, 1, true)
    local unused = space:neap "run p.lua --set s= --set nn=1"
    assert.equal(2, unused.status)
    assert.matches('--set nn: the script has no such parameter; did you mean "n"?', unused.err, 1, true)
  end)

  it("finds modules beside the script, and data where the command was typed", function()
    space:write("jobs/lib/names.lua", 'return { first = "module" }')
    space:write("note.txt", "data")
    space:script([[print "loading"
      neap.from(neap.list { require("lib.names").first, neap.read_file "note.txt" }):to(neap.stdout())]], "jobs/p.lua")
    assert.same({ status = 0, out = '"module"\n"data"\n', err = "loading\n" }, space:neap "run jobs/p.lua --workers 3")
  end)

  it("checks a script without touching its files", function()
    space:script [[local routes = neap.from(neap.file "in.jsonl")
      :route(function() return "a" end, { "a", "b" })
      routes.a:to(neap.file "a.csv"):to(neap.stdout())]]
    local checked = space:neap "check p.lua"
    assert.equal(0, checked.status)
    assert.matches(table.concat({
      "from file:in.jsonl  (p.lua:1)", "└─ route  (p.lua:2)", "   ├─ route.a", "   │  ├─ to file:a.csv  (p.lua:3)",
      "   │  └─ to stdout  (p.lua:3)", "   └─ route.b  (dropped)",
    }, "\n"), checked.out, 1, true)
    assert.matches("file:a.csv: exactly once\n  stdout: at least once", checked.out, 1, true)
    assert.is_nil(space:read "a.csv")
  end)

  it("fails, and leaves the output alone, when the input is missing", function()
    space:write("out.jsonl", "kept\n")
    space:script 'neap.from(neap.file "in.jsonl"):to(neap.file "out.jsonl")'
    local run = space:neap "run p.lua"
    assert.same({ 1, "kept\n" }, { run.status, space:read "out.jsonl" })
    assert.matches("p.lua:1: .*in.jsonl", run.err)
  end)

  it("resumes a list with NEAP_DATA, and names a pipeline that the directory lacks", function()
    space:script "neap.from(neap.list { 1, 2 }):to(neap.stdout())"
    local options = { env = { NEAP_DATA = "data" } }
    assert.equal("1\n2\n", space:neap("run p.lua", options).out)
    space:script "neap.from(neap.list { 1, 2, 3 }):to(neap.stdout())"
    assert.equal("3\n", space:neap("run p.lua", options).out)
    assert.same({ status = 0, out = "", err = "" }, space:neap("dead list p", options))
    local unknown = space:neap("dead list p.lua", options)
    assert.equal(1, unknown.status)
    assert.matches('no pipeline "p.lua"', unknown.err, 1, true)
  end)

  it("ticks once, up to a limit, or until it is stopped", function()
    local script = "neap.from(neap.tick('2ms', %s)):map(function(t) return t.time > 0 and t.n end):to(neap.stdout())"
    space:script(script:format "{}")
    assert.equal("1\n", space:neap("run p.lua").out)
    local following = space:start "run p.lua --follow"
    process.await("five ticks", function() return following.out():find "^1\n2\n3\n4\n5\n" end)
    following:signal "INT"
    assert.equal(0, following.finish().status)
    space:script(script:format "{ limit = 2 }")
    assert.equal("1\n2\n3\n4\n", space:neap("run p.lua --data d").out .. space:neap("run p.lua --data d").out)
  end)

  it("shows progress on a terminal only", function()
    space:script "neap.from(neap.tick('200ms', { limit = 4 })):to(neap.null())"
    local shown = space:shell(("script -qec %s /dev/null"):format(process.quote(space.binary .. " run p.lua")))
    assert.matches("%d in, %d out, %d+ a second.*4 in, 4 out, [%d.]+ s", shown)
    assert.equal("", space:neap("run p.lua").err)
  end)
end)
