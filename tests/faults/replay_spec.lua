-- A replay that is killed on its way, again and again, runs each letter once.
local Replaying = require "tests.support.replaying"
local trial = require "tests.faults.trial"

local EVENTS = 12000
local FAULTS = {
  "batch.read:5", "batch.delivered:3", "checkpoint.prepared:2", "checkpoint.synced:2", "checkpoint.written:2",
  "checkpoint.committed:2", "checkpoint.written:1", "checkpoint.committed:1",
}

-- Every 100th event fails for good, at one place or the other.
local HEAD = [[
  neap.pipeline { checkpoint = "1ms" }
  local events = keyed():map(function(e) trip(e.n % 3 == 0) assert(e.n % 200 ~= 0) return e end)
]]
local SCRIPTS = {
  ["with no state"] = HEAD .. "show(events)",
  ["with state"] = HEAD .. [[
    show(events:process("sums", function(e, state)
      state.sum = (state.sum or 0) + e.n
      trip(e.n % 3 == 1)
      assert(e.n % 200 ~= 100)
      return e
    end))]],
}

for name, script in pairs(SCRIPTS) do
  describe("a crash during a replay " .. name, function()
    local subject, space, expected

    local function results()
      local lines = {}
      for i, letter in ipairs(subject:letters()) do lines[i] = letter.line end
      table.sort(lines)
      return { subject:lines "out", lines, space:neap("get p sums --data data").out }
    end

    setup(function()
      subject = Replaying.new(EVENTS)
      space = subject.space
      subject:script(script)
      subject:run(3, "")
      expected = results()
    end)

    teardown(function() subject:close() end)

    for i, fault in ipairs(FAULTS) do
      it("leaves what a script that was right would have: " .. fault, function()
        local flags = "--replay --workers " .. (i % 2 == 0 and 1 or 3)
        space:shell "rm -r out data"
        subject:run(3, "--set broken=true")
        local crashed = space:neap("run p.lua --data data " .. flags, { env = { NEAP_FAULT = fault } })
        assert.equal(trial.KILLED, crashed.status, crashed.err)
        space:neap("run p.lua --data data " .. flags, { env = { NEAP_FAULT = FAULTS[i % #FAULTS + 1] } })
        subject:run(3, flags)
        assert.is_true(require("luassert.util").deepcompare(expected, results()))
      end)
    end
  end)
end
