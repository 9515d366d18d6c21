-- neap reset.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local cjson = require "cjson"
local serving = require "tests.support.serving"

describe("neap reset", function()
  local space, server
  before_each(function()
    space = Workspace.new()
    server = Server.start(space)
  end)
  after_each(function() space:close() end)

  local function start_and_pause()
    serving.counting(space, "p", "v1")
    server:must "load p.lua"
    serving.feed(server, "p", "a", 1)
    server:must "pause p"
  end

  local function refused(arguments, status, complaint)
    local result = server:neap("reset p " .. arguments)
    assert.equal(status, result.status, result.err)
    assert.matches(complaint, result.err, 1, true)
  end

  for flag, last in pairs { [""] = "v1 a 2\n", ["--clear-state"] = "v1 a 1\n" } do
    it("reads a file again from the earliest " .. flag, function()
      start_and_pause()
      assert.equal("p: paused, version 1\n", server:must("reset p --to earliest " .. flag))
      server:must "resume p"
      assert.equal("v1 a 1\n" .. last, serving.await_lines(space, "p", 2))
    end)
  end

  it("skips what a file holds at the reset, and not what comes before the resume", function()
    start_and_pause()
    space:append("p.in", "skipped\n")
    server:must "reset p --to latest"
    space:append("p.in", "b\n")
    server:must "resume p"
    assert.equal("v1 a 1\nv1 b 2\n", serving.await_lines(space, "p", 2))
  end)

  it("takes event time back, so that what is read again is not late", function()
    space:write("p.in", '{"t":1600000001000}\n{"t":1600000002000}\n{"t":1600000020000}\n')
    space:script [[neap.from(neap.file("p.in", { format = "jsonl", idle = "1h" }))
      :timestamp(function(e) return e.t end):window { size = "10s" }
      :reduce("sums", { seed = 0, add = function(n) return n + 1 end })
      :to(neap.file("p.out", { format = "jsonl" }))]]
    server:must "load p.lua"
    assert.equal("2\n", serving.await_lines(space, "p", 1))
    server:must "pause p"
    server:must "reset p --to earliest"
    server:must "resume p"
    assert.equal("2\n2\n", serving.await_lines(space, "p", 2))
    assert.equal(0, server:status("p").dead_letters)
  end)

  it("moves a queue's reader to a time, and no further than the queue's end", function()
    local function put(line)
      return cjson.decode(server:must("queue put q --json", { stdin = line .. "\n" })).first
    end
    local function reset(to)
      server:must "pause p"
      server:must("reset p --to " .. to)
      server:must "resume p"
    end
    space:script [[neap.from(neap.queue "q"):to(neap.file("p.out", { format = "jsonl" }))]]
    server:must "load p.lua"
    put "1"
    serving.await_lines(space, "p", 1)
    local second_ms = put("2"):match "(%d+)%-"
    serving.await_lines(space, "p", 2)
    reset(second_ms)
    assert.equal("1\n2\n2\n", serving.await_lines(space, "p", 3))
    reset "2999-01-01T00:00:00Z"
    put "3"
    assert.equal("1\n2\n2\n3\n", serving.await_lines(space, "p", 4))
  end)

  it("moves a list to either end", function()
    space:script [[neap.from(neap.list { "a", "b" }):to(neap.file("p.out", { format = "lines" }))]]
    server:must "load p.lua"
    for _, to in ipairs { "latest", "earliest" } do
      server:await_state("p", "finished")
      server:must "pause p"
      server:must("reset p --to " .. to)
      server:must "resume p"
    end
    server:await_state("p", "finished")
    assert.equal("a\nb\na\nb\n", space:read "p.out")
  end)

  it("refuses what cannot be done, by name, and then changes nothing", function()
    serving.counting(space, "p", "v1",
      ":merge(neap.from(neap.tick('1h', { name = 'clock' })):filter(function() return false end))")
    server:must "load p.lua"
    serving.feed(server, "p", "a", 1)
    refused("--to earliest", 1, "p is not paused")
    server:must "pause p"
    refused("", 2, "--to is missing")
    refused("--to yesterday", 2, 'cannot reset to "yesterday"')
    refused("--to 1700000000", 2, "epoch milliseconds")
    refused("--to earliest --clear-state", 1, '"clock" is a source of kind tick, which has no position')
    refused("--to 2024-05-01T12:00:00Z --source in", 1, '"in" is a source of kind file')
    refused("--to earliest --source other", 1, 'no source "other"; the pipeline has in, clock')
    server:must "reset p --to earliest --source in"
    server:must "resume p"
    assert.equal("v1 a 1\nv1 a 2\n", serving.await_lines(space, "p", 2))
  end)
end)
