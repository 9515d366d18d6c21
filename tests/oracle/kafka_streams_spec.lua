local Workspace = require "tests.support.workspace"
local edge_cases = require "tests.oracle.edge_cases"
local engines = require "tests.oracle.engines"
local inputs = require "tests.oracle.inputs"
local scenarios = require "tests.oracle.scenarios"

local FIRST_SEED = tonumber(os.getenv "NEAP_SEED") or 1
local SEEDS, EVENTS = 2, 600
local WORKER_COUNTS = { 1, 2, 5 }
local FEWEST_RESULTS = 12

local space

-- The jobs of a scenario, with their seeds. No two jobs share a seed's events.
local function jobs_of(index)
  local jobs = {}
  for seed = FIRST_SEED, FIRST_SEED + SEEDS - 1 do
    jobs[#jobs + 1] = { name = ("random-%d-%d"):format(index, seed), seed = seed * 1000 + index }
  end
  return jobs
end

local function assert_not_trivial(outcome, shows)
  local all = {}
  for _, results in pairs(outcome.results) do
    table.move(results, 1, #results, #all + 1, all)
  end
  assert(#all >= FEWEST_RESULTS, ("there are only %d results"):format(#all))
  for _, pattern in ipairs(shows) do
    local found = pattern == "late" and #outcome.late > 0
    for _, result in ipairs(all) do
      found = found or result:find(pattern)
    end
    assert(found, "the output never shows " .. pattern)
  end
end

-- Names the first result that differs, which a comparison of whole tables would bury.
local function assert_agreement(expected, actual, place)
  for _, side in ipairs { expected, actual } do
    for key in pairs(side.results) do
      local theirs, ours = expected.results[key] or {}, actual.results[key] or {}
      for i = 1, math.max(#theirs, #ours) do
        if theirs[i] ~= ours[i] then
          error(("%s, key %s, result %d\nboth, before:  %s\nKafka Streams: %s\nneap:          %s"):format(
            place, key, i, theirs[i - 1], theirs[i], ours[i]), 0)
        end
      end
    end
  end
  assert.same(expected.late, actual.late, place .. ": the lines of late events")
end

local function edge_events(case)
  local events = {}
  for i, event in ipairs(case.events) do
    events[i] = { side = event[1], key = event[2], value = event[3], time = inputs.START + event[4] }
  end
  return events
end

local function edge_results(outcome)
  local results = {}
  for i, result in ipairs(outcome.results.a or {}) do
    results[i] = result:gsub(("%d"):rep(13), function(time) return time - inputs.START end)
  end
  return results
end

describe("beside Kafka Streams", function()
  setup(function()
    space = Workspace.new()
    local names = {}
    for index, scenario in ipairs(scenarios) do
      for _, job in ipairs(jobs_of(index)) do
        engines.write_job(space, job.name, scenario.settings, inputs.generate(scenario.input, job.seed, EVENTS))
        names[#names + 1] = job.name
      end
    end
    for index, case in ipairs(edge_cases) do
      names[#names + 1] = "edge-" .. index
      engines.write_job(space, names[#names], case.settings, edge_events(case))
    end
    engines.run_kafka_streams(space, names)
  end)

  teardown(function() space:close() end)

  for index, scenario in ipairs(scenarios) do
    it("neap agrees on " .. scenario.name, function()
      for _, job in ipairs(jobs_of(index)) do
        local expected = engines.kafka_streams(space, job.name)
        assert_not_trivial(expected, scenario.shows)
        for _, workers in ipairs(WORKER_COUNTS) do
          local place = ("%s with %d workers"):format(job.name, workers)
          assert_agreement(expected, engines.neap(space, job.name, workers), place)
        end
      end
    end)
  end

  for index, case in ipairs(edge_cases) do
    it(case.name, function()
      assert.same(case.kafka_streams, edge_results(engines.kafka_streams(space, "edge-" .. index)))
      for _, workers in ipairs(WORKER_COUNTS) do
        assert.same(case.neap, edge_results(engines.neap(space, "edge-" .. index, workers)))
      end
    end)
  end
end)
