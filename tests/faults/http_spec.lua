local Listening = require "tests.support.listening"
local Senders = require "tests.support.senders"
local process = require "tests.support.process"

local SCRIPTS = {
  plain = "neap.from(neap.http 'URL/ready'):to(neap.file 'out.jsonl')",
  counting = [[neap.from(neap.http "URL/ready"):process("count", function(e, state)
      state.n = (state.n or 0) + 1
      e.n = state.n
      return e
    end):to(neap.file "out.jsonl")]],
}

describe("no acknowledged request is lost under neap run", function()
  local site, senders

  before_each(function()
    site = Listening.new()
    senders = Senders.new(site.port, "/ready", 16)
  end)

  after_each(function()
    senders:close()
    site:close()
  end)

  local function end_under_load(signal)
    site:start("--data data --workers " .. math.random(3))
    for _ = 1, math.random(4) do senders:round() end
    senders:round(function()
      process.sleep(math.random() ^ 2 * 0.004)
      site.child:signal(signal)
    end)
    while not site.child:poll() do senders:round() end
    senders:close()
  end

  local function recovered_output()
    site:start()
    site:stop()
    return site:output()
  end

  for name, script in pairs(SCRIPTS) do
    it("by SIGKILL at random moments: " .. name, function()
      site:script(script)
      for _ = 1, 60 do end_under_load "KILL" end
      local output = recovered_output()
      local kept = senders:assert_kept(output)
      assert.is_true(senders.outcomes[200] >= 60 * 16 and senders.outcomes.broken > 0)
      if name == "counting" then assert.equal(2 * kept, tonumber(output:match '"n":(%d+)}\n$')) end
    end)

    it("by a crash at each step of a checkpoint: " .. name, function()
      site:script(script)
      for _, point in ipairs { "batch.read", "batch.delivered", "checkpoint.prepared", "checkpoint.synced",
        "checkpoint.written", "checkpoint.committed" } do
        site:start(nil, { env = { NEAP_FAULT = point .. ":5" } })
        while not site.child:poll() do senders:round() end
        assert.equal(137, site.child:poll())
        senders:close()
      end
      assert.is_true(senders:assert_kept(recovered_output()) > 0)
    end)

    it("by SIGTERM, which also keeps none that was not acknowledged: " .. name, function()
      site:script(script)
      for _ = 1, 15 do
        end_under_load "TERM"
        assert.equal(0, site.child:poll(), site.child.err())
      end
      assert.equal(senders.outcomes[200], senders:assert_kept(site:output()))
    end)
  end
end)
