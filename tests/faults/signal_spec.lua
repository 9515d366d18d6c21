local process = require "tests.support.process"
local trial = require "tests.faults.trial"

local EVENTS = 20000
local STOPS = 3

describe("a stop by signal", function()
  local subject
  after_each(function() subject:close() end)

  for _, signal in ipairs { "TERM", "INT" } do
    it("commits, exits 0 and resumes: SIG" .. signal, function()
      subject = trial.new(trial.SINKS.routes .. trial.SINKS.compression)
      local space = subject.space
      local parts = {}
      for stop = 1, STOPS + 1 do parts[stop] = trial.input((stop - 1) * EVENTS + 1, stop * EVENTS) end
      space:write("in.jsonl", table.concat(parts))
      subject:run_undisturbed()

      space:write("in.jsonl", "")
      for stop = 1, STOPS do
        local before = space:read "out/a.jsonl" or ""
        space:append("in.jsonl", parts[stop])
        local child = subject:start(stop * 2 - 1, nil, "--follow")
        process.await("more output", function() return child:poll() or #(space:read "out/a.jsonl" or "") > #before end)
        child:signal(signal)
        local result = child.finish()
        assert.are.equal(0, result.status, result.err)
        assert.are.equal("}\n]\n", space:read("out/deep/c.json"):sub(-4))
        assert.are.equal("}\n]\n", space:shell "gzip -t out/all.csv.gz && zstd -dc out/all.json.zst | tail -c 4")
      end
      space:append("in.jsonl", parts[STOPS + 1])
      trial.assert_finished(subject:start(2).finish())
      subject:assert_undisturbed("stopped by SIG" .. signal)
    end)

    it("does not repeat what it wrote before SIG" .. signal, function()
      subject = trial.new ""
      local space = subject.space
      space:script 'neap.pipeline { checkpoint = "1h" }; neap.from(neap.file "in.jsonl"):to(neap.stdout())'
      local input = ('{"n":1}\n'):rep(1e6)
      space:write("in.jsonl", input)
      local child = subject:start(2, nil, "--follow")
      process.await("output", function() return child:poll() or child.out() ~= "" end)
      child:signal(signal)
      local first = child.finish()
      local second = subject:start(2).finish()
      assert.are.same({ 0, 0 }, { first.status, second.status })
      assert.are.equal(#input, #first.out + #second.out)
    end)
  end
end)
