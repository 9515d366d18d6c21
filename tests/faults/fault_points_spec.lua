local trial = require "tests.faults.trial"

local PASSES = { 1, 2, 5 }
local WORKERS = { 1, 2, 5 }
local CHUNKS = 9

local ONCE_A_RUN = { ["store.drafted"] = true, ["store.created"] = true, ["file.tidied"] = true }

-- Points that only a recovery passes, and the crash that gives it that work.
local EARLIER_CRASH = { ["file.cut"] = "file.written:30", ["file.tidied"] = "file.renamed:1" }

-- Whether a recovery reaches these depends on what the first crash left.
local LATER_CRASHES = { "file.cut:1", "file.tidied:1", "file.renamed:1", "file.opened:2" }

describe("a crash at a fault point, and another during recovery", function()
  local subject, chunks
  local round = 0

  setup(function()
    chunks = trial.chunks(CHUNKS)
    subject = trial.new(trial.all_sinks() .. trial.STATE)
    subject.space:write("in.jsonl", table.concat(chunks))
    subject:run_undisturbed()
  end)

  teardown(function() subject:close() end)

  local function assert_killed(child, fault)
    local result = child.finish()
    assert.are.equal(trial.KILLED, result.status, fault .. " did not fire: " .. result.err)
  end

  local function crash_at(point, pass)
    round = round + 1
    local fault, workers = point .. ":" .. pass, WORKERS[(round + math.floor(round / 3)) % #WORKERS + 1]
    subject.space:shell "rm -rf out data"
    subject.space:write("in.jsonl", chunks[1])
    if EARLIER_CRASH[point] then assert_killed(subject:start(workers, EARLIER_CRASH[point], "--follow"), point) end

    local child = subject:start(workers, fault, "--follow")
    local fed = subject:feed(child, chunks, 2, CHUNKS - 1)
    child:signal "TERM"
    assert_killed(child, fault)

    subject.space:append("in.jsonl", table.concat(chunks, "", fed + 1))
    local later = LATER_CRASHES[round % #LATER_CRASHES + 1]
    assert_killed(subject:start(workers, "file.claimed:1"), "file.claimed:1")
    local result = subject:start(workers, later).finish()
    trial.assert_finished(result.status == trial.KILLED and subject:start(workers).finish() or result)
    subject:assert_undisturbed(("%s, then %s, with %d workers"):format(fault, later, workers))
  end

  -- Those of the outbox are in kafka_sink_spec.lua.
  for _, point in ipairs(trial.points("^outbox%.", true)) do
    it("leaves the bytes of an undisturbed run: " .. point, function()
      for _, pass in ipairs(ONCE_A_RUN[point] and { 1 } or PASSES) do crash_at(point, pass) end
    end)
  end
end)
