local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

describe("the stdout sink", function()
  local space, neap
  before_each(function()
    space = Workspace.new()
    neap = process.quote(space.binary) .. " run p.lua"
  end)
  after_each(function() space:close() end)

  local function printed(options, input)
    space:script('neap.from(neap.stdin { format = "jsonl" }):to(neap.stdout { ' .. options .. " })")
    local result = space:neap("run p.lua", { stdin = input })
    assert.are.equal(0, result.status, result.err)
    return result.out
  end

  local function copy_many()
    local input = ('{"n":"' .. ("x"):rep(90) .. '"}\n'):rep(20000)
    space:write("in.jsonl", input)
    space:script 'neap.from(neap.file "in.jsonl"):to(neap.stdout())'
    return input
  end

  it("writes JSON as one array", function()
    assert.are.equal("[\n1,\n[2]\n]\n", printed('format = "json"', "1\n[2]\n"))
    assert.are.equal("[]\n", printed('format = "json"', ""))
  end)

  it("takes the CSV options", function()
    local row = '{"a":"=1","b":2}\n'
    assert.are.equal("a,b\n'=1,2\n'=1,2\n", printed('format = "csv"', row .. row))
    assert.are.equal("2;=1\n",
      printed('format = "csv", columns = { "b", "a" }, delimiter = ";", header = false, formulas = true', row))
    assert.are.equal("a\n", printed('format = "csv", columns = { "a" }', ""))
  end)

  it("says so when its reader goes away", function()
    copy_many()
    local result = space:spawn(("{ %s; echo status $? >&2; } | true"):format(neap)).finish()
    assert.matches("closed the pipe.*status 1", result.err)
  end)

  it("waits for room in a non-blocking pipe", function()
    local input = copy_many()
    local command = "{ dd oflag=nonblock status=none count=0; %s; } | dd bs=512 status=none"
    assert.is_true(input == space:shell(command:format(neap)))
  end)

  it("refuses to add to its own input", function()
    local input = copy_many()
    assert.matches("this pipeline reads", space:spawn(neap .. " >> in.jsonl").finish().err)
    assert.are.equal(#input, #space:read "in.jsonl")
  end)
end)
