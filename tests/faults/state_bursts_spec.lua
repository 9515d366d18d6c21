-- Single events that cause more work than fits a batch or the memory limit.
local Contest = require "tests.twins.contest"
local input = require "tests.twins.input"
local trial = require "tests.faults.trial"
local values = require "tests.twins.values"

local SMALL_MEMORY = "--set memory=1MB"

describe("one event", function()
  local contest, events

  before_each(function()
    events = {}
    math.randomseed(trial.SEED)
  end)
  after_each(function() contest:close() end)

  local function add(members)
    members.id, members.n, members.at = #events + 1, math.random(0, 99), members.at or input.START
    events[members.id] = input.event(members)
  end

  local function written_by(line)
    return contest.twin.written[line] - contest.twin.written[line - 1]
  end

  it("closes 100,000 windows that feed a second keyed step", function()
    for second = 0, 1 do
      for number = 1, 50000 do add { key = "k" .. number * 7919 % 50000, at = input.START + second * 1000 } end
    end
    add { key = "closer", at = input.START + 60000 }
    add { key = "k1", at = input.START + 60001 }
    contest = Contest.new({ "burst", [[
      write(keyed():window { size = "1s" }:reduce("ids", { seed = 0, add = function(sum, e) return sum + e.id end })
        :key_by(function(sum) return sum % 20000 end)
        :process("order", function(sum, state)
          state.hash = mix(state.hash, sum)
          return state.hash
        end), true)
    ]] }, events, SMALL_MEMORY)
    assert.are.equal(100000, written_by(100001))

    contest:prepare()
    contest:run_in_pieces(1)
    contest:run_with_kills(4)
  end)

  for _, step in ipairs { "join", "left_join" } do
    it("changes a row at which 5,000 rows of a " .. step .. " point", function()
      local cargo = values.decoded(('{"pad":"%s"}'):format(("ab"):rep(200)), {})
      for number = 1, 5000 do add { side = "left", key = number, ref = "hub", cargo = cargo } end
      add { side = "right", key = "hub" }
      add { side = "right", key = "hub" }
      add { side = "right", key = "spare" }
      for number = 1, 5000, 5 do
        add { side = "left", key = number, ref = number % 3 > 0 and "spare" or nil, gone = number % 4 == 0 or nil }
      end
      for _, gone in ipairs { true, false } do add { side = "right", key = "hub", gone = gone or nil } end
      contest = Contest.new({ "fan", tables = { "pairs" }, ([[
        local left, right = sides()
        write(left:to_table "left":%s(right:to_table "right", function(a, b)
          return { a.id, a.cargo or "none", b and b.id }
        end, { name = "pairs", on = function(a) return a.ref end }):to_stream())
      ]]):format(step) }, events, SMALL_MEMORY)
      assert.are.same({ 5000, 5000, 4000 }, { written_by(5001), written_by(5002), written_by(#events) })

      contest:prepare()
      contest:run(5)
      contest:run_in_pieces(3)
      contest:run_with_kills(4)
    end)
  end
end)
