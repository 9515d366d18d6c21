-- Connectors in Lua that call a service, which may be slow or down.
local Lookups = require "tests.support.lookups"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local custom = require "tests.support.custom"
local process = require "tests.support.process"

describe("a connector in Lua", function()
  local space, service

  before_each(function()
    space = Workspace.new()
    service = Lookups.start(space)
  end)
  after_each(function() space:close() end)

  -- Each function calls the route, or `item`, with its own name and a number.
  local function script(routes)
    service:script(([[
      local routes = { %s }
      local function call(who, n) assert(api:get((routes[who] or "item") .. "/" .. who .. n).status == 200) end
      neap.from(neap.source {
        read = function(position)
          local n = (position or 0) + 1
          if n > 2 then return {} end
          call("read", n)
          return { { n = n } }, n
        end,
        ack = function(n) call("ack", n) end,
      }):to(neap.file "out.jsonl"):to(neap.sink { write = function(values)
        for _, value in ipairs(values) do call("write", value.n) end
      end }):processor(function(batches)
        for batch in batches do
          for _, event in ipairs(batch.events) do call("process", event.n) end
          batch.token:ack()
        end
      end)]]):format(routes or ""))
  end

  local function await_requests(targets)
    process.await("requests for " .. targets, function()
      local seen = service:stats().seen
      for target in targets:gmatch "%S+" do
        if not seen[target] then return false end
      end
      return true
    end, 60)
  end

  local function stop(child)
    child:signal "TERM"
    local result = child.finish()
    assert.equal(0, result.status, result.err)
    return result.err
  end

  it("waits for a service that is down, in each of its functions", function()
    script()
    service:kill()
    local child = space:start "run p.lua --data data"
    custom.await_log(child, "127.0.0.1")
    service:restart()
    await_requests "/item/read2 /item/ack2 /item/write2 /item/process2"
    stop(child)
    assert.same({ 8, 1 }, { service:counts() })
  end)

  it("feeds an enrich step, in order", function()
    service:script [[
      neap.from(neap.source { read = function(position)
        local n = (position or 0) + 1
        if n <= 300 then return { n }, n end
      end }):enrich(function(n) return name(n, { ms = 2 }) end):to(neap.file "out.jsonl")]]
    custom.run(space, 0)
    assert.equal(Lookups.lines(300, function(n) return ('"item %d"'):format(n) end), space:read "out.jsonl")
  end)

  it("lets a signal through while its calls wait for a service that is down", function()
    script "write = 'hang', process = 'hang'"
    local child = space:start "run p.lua --data data"
    await_requests "/hang/write1 /hang/process1 /item/ack2"
    service:kill()
    local log = stop(child)
    assert.matches("sink: its outbox keeps 2 undelivered events", log)
    assert.matches("processor: its outbox keeps 2 undelivered events", log)
    service:restart()
    script()
    child = space:start "run p.lua --data data"
    await_requests "/item/write1 /item/write2 /item/process1 /item/process2"
    stop(child)
  end)

  it("lets a signal and a reload through while read hangs", function()
    script "read = 'hang'"
    local child = space:start "run p.lua --data data"
    await_requests "/hang/read1"
    stop(child)
    local server = Server.start(space)
    server:must "load p.lua"
    process.await("another request", function() return service:stats().seen["/hang/read1"] == 2 end)
    script "write = 'hang'"
    server:must "load p.lua"
    await_requests "/hang/write1 /item/process2"
    script()
    server:must "load p.lua"
    await_requests "/item/write1 /item/write2"
    assert.equal(0, server:status("p").restarts)
    assert.equal(custom.numbered(1, 2), space:read "out.jsonl")
    stop(server.process)
  end)
end)
