-- The trials that every pipeline of a list goes through.
local assert = require "luassert"
local busted = require "busted"
local Contest = require "tests.twins.contest"
local input = require "tests.twins.input"
local trial = require "tests.faults.trial"

local it = busted.it

local MEGABYTE = 2 ^ 20

local function assert_provoked(twin, kinds)
  assert(#twin.output > 10, "the input gives too little output")
  local letters = "\n" .. table.concat(twin.dead, "\n")
  for _, kind in ipairs(kinds or {}) do assert(letters:find("\n" .. kind), "the input gives no letter: " .. kind) end
end

local function trials(pipeline, dense, wide, seed)
  local contest, large
  busted.setup(function() contest = Contest.new(pipeline, dense) end)
  busted.before_each(function() math.randomseed(seed) end)
  busted.teardown(function()
    contest:close()
    if large then large:close() end
  end)

  it("matches its twin with 1, 2 and 5 workers", function()
    assert_provoked(contest.twin, pipeline.dead)
    contest:prepare()
    contest:run(2)
    contest:run(5)
  end)

  it("matches it when the input comes in pieces and the worker count changes", function()
    contest:prepare()
    contest:run_in_pieces(3)
  end)

  it("matches it under SIGKILL", function()
    contest:prepare()
    contest:run_with_kills(4)
  end)

  if pipeline.small then return end
  it("matches it when its state exceeds memory", function()
    large = Contest.new(pipeline, wide, "--set memory=1MB")
    assert(large.twin.state_bytes > MEGABYTE, "too little state to evict: " .. large.twin.state_bytes)
    large:prepare()
    large:run_with_kills(2)
  end)
end

return function(pipelines)
  local dense = input.random(input.PROFILES.dense, trial.SEED)
  local wide = input.random(input.PROFILES.wide, trial.SEED)
  for index, pipeline in ipairs(pipelines) do
    busted.describe(pipeline[1], function() trials(pipeline, dense, wide, trial.SEED * 100 + index) end)
  end
end
