local Lookups = require "tests.support.lookups"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local trial = require "tests.faults.trial"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

local KILLS = 30

describe("the HTTP sink", function()
  local service, space, requests

  before_each(function()
    space, requests = Workspace.new(), {}
    service = Lookups.start(space)
    space:write("in.jsonl", "")
  end)
  after_each(function() space:close() end)

  local function script(batch)
    space:script(("neap.from(neap.file 'in.jsonl'):to(neap.http(%q, { format = 'jsonl', batch = %s }))")
      :format(service.url .. "/collect", batch))
  end

  local function kill_service()
    service:kill()
    for _, request in ipairs(service:collected()) do requests[#requests + 1] = request end
  end

  -- Ends the run, and checks what a service that drops repeated keys would be left with.
  local function check(last, bad_count)
    assert.is_truthy(({ [0] = true, [3] = true })[space:neap("run p.lua --data data").status])
    kill_service()
    local by_key, kept = {}, {}
    for _, request in ipairs(requests) do
      local key = request.headers["idempotency-key"]
      assert.are.equal(by_key[key] or request.body, request.body)
      if request.status == 200 and not by_key[key] then kept[#kept + 1] = request.body:gsub("[^\n]$", "%0\n") end
      by_key[key] = request.body
    end
    assert.is_true(table.concat(kept) == numbered(1, last))
    assert.are.equal(bad_count, #publishing.letters(space))
  end

  for _, point in ipairs { "outbox.refused", "outbox.buried", "outbox.sent", "outbox.published" } do
    it("cuts its events into the same requests after crashes at " .. point, function()
      script(16)
      for round = 0, 2 do
        space:append("in.jsonl", '"bad"\n' .. numbered(40 * round + 1, 40 * round + 20) .. '"bad"\n'
          .. numbered(40 * round + 21, 40 * round + 40))
        publishing.run(space, trial.KILLED, nil, { env = { NEAP_FAULT = point .. ":2" } })
      end
      check(120, 6)
    end)
  end

  for batch, step in pairs { ["7"] = 20, ["false"] = 2 } do
    it("misses nothing through random kills of neap and of the service, with batch = " .. batch, function()
      script(batch)
      local fed, bad_count = 0, 0
      local function feed()
        local is_bad = math.random(10) == 1
        space:append("in.jsonl", numbered(fed + 1, fed + step) .. (is_bad and '"bad"\n' or ""))
        fed, bad_count = fed + step, bad_count + (is_bad and 1 or 0)
        process.sleep(0.005)
      end
      for round = 1, KILLS do
        local before = #service.process.out()
        local child = space:start("run p.lua --data data --follow --workers " .. math.random(3))
        if round % 2 == 0 then
          process.await("more requests", function() return feed() or #service.process.out() > before end)
        end
        if round % 6 == 0 then
          kill_service()
          feed()
          service:restart()
        end
        for _ = 1, math.random(round % 10 == 1 and 130 or 15) do feed() end
        child:signal "KILL"
        assert.are.equal(trial.KILLED, child.finish().status, child.err())
      end
      check(fed, bad_count)
    end)
  end
end)
