-- Builds and runs the connectors that docs/custom-connectors.md shows.
local Redis = require "tests.support.redis"
local Workspace = require "tests.support.workspace"
local custom = require "tests.support.custom"
local process = require "tests.support.process"

local quote = process.quote

describe("the manual's connector", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function listing(opening)
    return assert(space:read(space.root .. "/docs/custom-connectors.md"):match("```%a+\n(" .. opening .. ".-)```"))
  end

  it("in Lua reads and writes Redis lists", function()
    local redis = Redis.start()
    finally(function() redis:close() end)
    for _, name in ipairs { "redis_list.lua", "large_orders.lua" } do space:write(name, listing("%-%- " .. name)) end
    local expected = {}
    for round = 1, 2 do
      for total = 0, 150, 50 do
        local order = ('{"round": %d, "total": %d}'):format(round, total)
        redis:call("RPUSH", "orders", order)
        if total >= 100 then table.insert(expected, order) end
      end
      local child = space:start("run large_orders.lua --data data --set redis=" .. redis.url)
      process.await("the position", function()
        assert(not child:poll(), child.err())
        return redis:call("GET", "orders:read") == tostring(4 * round)
      end)
      child:signal "TERM"
      assert.equal(0, child.finish().status)
      assert.same(expected, redis:call("LRANGE", "large", 0, -1))
    end
  end)

  it("in C builds, and reads and writes a spool", function()
    local registry = space:read(space.root .. "/server/engine/registry.c")
    space:write("spool.c", listing "// neap.spool")
    space:write("registry.c", (registry:gsub("(const connector_class %*const CONNECTORS%[%] = {)",
      "extern const connector_class SPOOL_CONNECTOR;\n%1 &SPOOL_CONNECTOR,")))
    space:write("spool.mk", [[
include Makefile
with-spool:
	cd $(DIR) && $(CC) -std=c23 -I$(CURDIR) -I$(CURDIR)/server $(COMPILE_FLAGS) -Werror -c spool.c registry.c
	$(CXX) $(DIR)/*.o $(filter-out %/registry.c.o,$(OBJECTS)) $(BUILD)/luajit.a $(LINK_FLAGS) -s -o $(DIR)/neap
]])
    local sanitizer = ({ address = "address,undefined", thread = "thread" })[space.binary:match "(%a+)/neap$"]
    space:shell(("MAKEFLAGS= make -C %s -f %s with-spool DIR=%s SANITIZE=%s"):format(
      quote(space.root), quote(space:path "spool.mk"), quote(space.dir), sanitizer or ""))
    space.binary = space:path "neap"
    space:shell "mkdir spool"
    space:script("neap.from(neap.spool 'spool'):to(neap.file 'out.jsonl')", "reader.lua")
    custom.script(space, "input():to(neap.spool 'spool')")
    for last = 3, 6, 3 do
      space:append("in.jsonl", custom.numbered(last - 2, last))
      custom.run(space, 0)
      assert.equal(0, space:neap("run reader.lua --data data").status)
      assert.equal(custom.numbered(1, last), space:read "out.jsonl")
    end
    assert.matches("needs --data", custom.run(space, 1, ""), 1, true)
  end)
end)
