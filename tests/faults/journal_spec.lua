-- Checkpoints large enough to go to the journal, read and recovered after a crash.
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"

local KEYS = 20000

describe("journaled state", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("is what `neap get` shows, and what a run goes on from", function()
    space:script [[
      neap.pipeline { checkpoint = "1h" }
      neap.from(neap.file "in/*.jsonl"):key_by(function(e) return e.k end)
        :reduce("sums", { seed = 0, add = function(sum, e) return e.n and sum + e.n or neap.tombstone end })]]
    local sums, files = {}, 0

    local function feed(first, last, step, n)
      local lines = {}
      for i = first, last, step do
        local key = ("k%05d"):format(i)
        lines[#lines + 1] = ('{"k":"%s","n":%s}\n'):format(key, n or "null")
        sums[key] = n and (sums[key] or 0) + n
      end
      files = files + 1
      space:write("next", table.concat(lines))
      space:shell(("mkdir -p in && mv next in/%d.jsonl"):format(files))
    end

    local function listed()
      local lines = {}
      for key, sum in pairs(sums) do lines[#lines + 1] = ('{"key":"%s","value":%d}\n'):format(key, sum) end
      table.sort(lines)
      return table.concat(lines)
    end

    local function await_listed()
      process.await("the rows", function() return space:neap("get p sums --data d").out == listed() end)
    end

    feed(KEYS / 2, KEYS, 2, 5)
    assert.equal(0, space:neap("run p.lua --data d").status)
    feed(1, KEYS + 10, 1, 1)
    local run = space:start "run p.lua --data d --follow --workers 2"
    await_listed()
    feed(3, KEYS, 3, nil)
    feed(6, KEYS, 12, 7)
    await_listed()
    run:signal "KILL"
    run:wait()
    local SIZE = "sqlite3 -readonly d/neap.db 'SELECT count(*) FROM journal'"
    assert.is_true(tonumber(space:shell(SIZE)) > 0)
    assert.equal("7\n", space:neap("get p sums k00006 --data d").out)
    assert.equal(1, space:neap("get p sums k19992 --data d").status)

    feed(1, KEYS, 5, 100)
    assert.equal(0, space:neap("run p.lua --data d --workers 3").status)
    assert.equal(0, tonumber(space:shell(SIZE)))
    assert.equal(listed(), space:neap("get p sums --data d").out)
  end)

  it("is folded in turns with another writer, and still all or nothing", function()
    space:script('neap.from(neap.tick "1ms"):to(neap.queue "ticks")', "other.lua")
    space:script [[
      neap.pipeline { checkpoint = "1h" }
      neap.from(neap.file("in", { format = "lines" })):key_by(function(line) return line end)
        :reduce("counts", { seed = 0, add = function(count) return count + 1 end })]]
    local function keys_with(count)
      return select(2, space:neap("get p counts --data d").out:gsub('"value":' .. count .. "}", ""))
    end
    space:start "run other.lua --data d --follow"
    local round, crashes_in_turns = 0, 0
    process.await("two crashes among provisional rows", function()
      round = round + 1
      space:shell(("seq %d >> in"):format(2 * KEYS))
      space:neap("run p.lua --data d", { env = { NEAP_FAULT = "checkpoint.written:" .. 1 + round % 2 } })
      if space:shell "sqlite3 -readonly d/neap.db 'SELECT count(*) FROM replaced_state'" ~= "0\n" then
        crashes_in_turns = crashes_in_turns + 1
      end
      assert.equal(0, keys_with(round) % (2 * KEYS))
      assert.equal(0, space:neap("run p.lua --data d").status)
      assert.equal(2 * KEYS, keys_with(round))
      return crashes_in_turns == 2
    end)
  end)
end)
