-- Look-ups while their service is down or slow: waiting, signals, reloads and checkpoints.
local Lookups = require "tests.support.lookups"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"

local IN, OUT = 'neap.from(neap.file "in.jsonl")', ':to(neap.file("out", { format = "lines" }))'
local ENRICH = ":enrich(function(e) return name(e.n) end)"
local COUNT = ':process("count", function(e, state) state.n = (state.n or 0) + 1 return e end)'

local space, service

local function items(first, last, tag)
  return Lookups.lines(last, function(n) return n >= first and (tag or "") .. "item " .. n end)
end

local function await_log(child, text)
  process.await(text, function()
    assert(not child:poll(), child.err())
    return child.err():find(text, 1, true)
  end)
end

local function await_output(text)
  process.await("the output", function() return space:read "out" == text end)
end

describe("look-ups", function()
  before_each(function()
    space = Workspace.new()
    service = Lookups.start(space)
    space:write("in.jsonl", Lookups.events(1, 100))
  end)
  after_each(function() space:close() end)

  it("wait for a service that is not there yet, even with no retries", function()
    service:script(IN .. ":enrich(function(e) return name(e.n) end, { retries = 0 })" .. OUT)
    service:kill()
    local run = space:start "run p.lua --workers 2"
    await_log(run, ("http:127.0.0.1:%d: look-ups wait until it is back"):format(service.port))
    service:restart()
    local result = run.finish()
    assert.equal(0, result.status, result.err)
    assert.equal(items(1, 100), space:read "out")
    assert.equal(1, select(2, result.err:gsub("works again", "")))
    assert.same({ 100, 1 }, { service:counts() })
  end)

  it("lose nothing when the service is killed under them, again and again", function()
    space:write("in.jsonl", Lookups.events(1, 3000))
    service:script(IN .. ":enrich(function(e) return name(e.n, { ms = 5 }) end, { concurrency = 8 })" .. OUT)
    local run = space:start "run p.lua --workers 2"
    for _ = 1, 3 do
      local before = #(space:read "out" or "")
      process.await("output", function() return run:poll() or #(space:read "out" or "") > before end)
      service:kill()
      service:restart()
    end
    assert.equal(0, run.finish().status, run.err())
    assert.equal(items(1, 3000), space:read "out")
  end)

  for place, steps in pairs {
    enrich = ENRICH,
    ["enrich after state"] = COUNT .. ENRICH,
    ["map_batch under pcall"] = [[:map_batch(function(list)
      for i, e in ipairs(list) do list[i] = select(2, pcall(name, e.n)) end
      return list
    end)]],
    each = ':each(function(e) name(e.n) end):map(function(e) return "item " .. e.n end)',
  } do
    it("in " .. place .. " give way to SIGTERM while the service is down, and are made in the next run", function()
      service:script(IN .. steps .. OUT)
      local run = space:start "run p.lua --data data --follow --workers 2"
      await_output(items(1, 100))
      service:kill()
      space:append("in.jsonl", Lookups.events(101, 200))
      await_log(run, "look-ups wait")
      run:signal "TERM"
      assert.equal(0, run.finish().status, run.err())
      assert.matches("the next run reads them again", run.err())
      service:restart()
      assert.equal(0, space:neap("run p.lua --data data").status)
      assert.equal(items(1, 200), space:read "out")
    end)
  end

  it("are finished and committed at a SIGTERM while the service answers", function()
    space:write("in.jsonl", Lookups.events(1, 2000))
    service:script(IN .. COUNT .. ":enrich(function(e) return name(e.n, { ms = 5 }) end, { concurrency = 4 })" .. OUT)
    local run = space:start "run p.lua --data data"
    process.await("output", function() return #(space:read "out" or "") > 0 end)
    run:signal "TERM"
    assert.equal(0, run.finish().status, run.err())
    local done = service:counts()
    assert.is_true(done < 2000)
    assert.equal(items(1, done), space:read "out")
    assert.equal(('{"key":"","value":{"n":%d}}\n'):format(done), space:neap("get p count --data data").out)
  end)

  it("are finished at a SIGTERM, although the service of a sink in Lua is down", function()
    local other = Lookups.start(space)
    other:kill()
    service:script(IN .. ":enrich(function(e) return name(e.n, { ms = 300 }) end, { concurrency = 2 })" .. OUT
      .. (":to(neap.sink { write = function() neap.http(%q):get() end })"):format(other.url))
    local run = space:start "run p.lua --data data"
    await_log(run, "look-ups wait")
    run:signal "TERM"
    assert.equal(0, run.finish().status, run.err())
    assert.not_matches("stopping without", run.err())
    assert.equal(items(1, (service:counts())), space:read "out")
  end)

  it("let checkpoints through, although the input would fit into one batch", function()
    space:write("in.jsonl", Lookups.events(1, 5000))
    service:script('neap.pipeline { checkpoint = "100ms" } ' .. IN .. COUNT .. [[:enrich(function(e)
      if e.n == 5000 then api:get("/hold", { timeout = "5m" }) end
      return name(e.n, { ms = 20 }) end, { concurrency = 64 })]] .. OUT)
    local run = space:start "run p.lua --data data"
    process.await("a checkpoint", function() return space:neap("get p count --data data").out:find '"n":%d' end)
    service:get "/release"
    assert.equal(0, run.finish().status, run.err())
    assert.equal(items(1, 5000), space:read "out")
  end)

  it("keep their connections over a reload", function()
    local function script(tag)
      service:script(IN .. (":enrich(function(e) return %q .. name(e.n) end, { concurrency = 1 })"):format(tag) .. OUT)
    end
    script "a "
    local server = Server.start(space)
    server:must "load p.lua"
    await_output(items(1, 100, "a "))
    script "b "
    server:must "load p.lua"
    space:append("in.jsonl", Lookups.events(101, 110))
    await_output(items(1, 100, "a ") .. items(101, 110, "b "))
    assert.equal(1 + 1, service:stats().connections)
  end)

  it("show in the status while they wait, and a reload can point them elsewhere", function()
    local other = Lookups.start(space)
    service.url = service.url:gsub("//", "//reader:hunter22@") .. "/?key=opensesame"
    service:script(IN .. COUNT .. ENRICH .. OUT)
    service:kill()
    local server = Server.start(space)
    server:must "load p.lua"
    local status = server:await("p", "to have trouble", function(now) return now.troubles and now.troubles[1] end)
    assert.equal("http:127.0.0.1:" .. service.port, status.troubles[1].name)
    local shown = server:must "status p" .. server:log()
    assert.matches("look-ups wait until it is back", server:must "status p", 1, true)
    assert.is_nil(shown:find "hunter22" or shown:find "opensesame")
    other:script(IN .. COUNT .. ENRICH .. OUT)
    server:must "load p.lua"
    await_output(items(1, 100))
    assert.same({}, server:await_state("p", "running").troubles)
    assert.equal(0, server:stop().status)
  end)
end)
