local ffi = require "ffi"
local process = require "tests.support.process"
local trial = require "tests.faults.trial"

local KILLS_PER_PIPELINE = 50
local EVENTS = 30000
local WORKERS = { 1, 2, 5 }

ffi.cdef "int clock_gettime(int clock, long *time);"

local function now()
  local time = ffi.new "long[2]"
  ffi.C.clock_gettime(1, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

describe("SIGKILL at random moments", function()
  local subject
  after_each(function() subject:close() end)

  for _, name in ipairs { "routes", "compression", "rolling", "computed" } do
    it("leaves the bytes of an undisturbed run: " .. name, function()
      subject = trial.new(trial.SINKS[name])
      subject.space:write("in.jsonl", trial.input(1, EVENTS))
      subject:run_undisturbed()

      -- The longest wait follows the length of a run, so that kills spread over it on any machine.
      local started = now()
      trial.assert_finished(subject:start(2).finish())
      local longest = (now() - started) * 0.7
      subject:assert_undisturbed "two workers and no kill"

      local kills, story = 0, {}
      while kills < KILLS_PER_PIPELINE do
        local workers, delay = WORKERS[math.random(#WORKERS)], math.random() * longest
        local child = subject:start(workers)
        process.sleep(delay)
        child:signal "KILL"
        local result = child.finish()
        if result.status == trial.KILLED then
          kills = kills + 1
          story[#story + 1] = ("%d workers killed at %.1f ms"):format(workers, delay * 1000)
        else
          trial.assert_finished(result)
          subject:assert_undisturbed(table.concat(story, ", "))
          if #story == 0 then longest = longest / 2 end
          story = {}
        end
      end
      trial.assert_finished(subject:start(5).finish())
      subject:assert_undisturbed(table.concat(story, ", "))
    end)
  end
end)
