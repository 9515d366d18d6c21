local Contest = require "tests.twins.contest"
local input = require "tests.twins.input"
local suite = require "tests.twins.suite"
local trial = require "tests.faults.trial"

suite(require "tests.twins.pipelines.tables")

describe("an error in a table step", function()
  it("stops the pipeline, and the mended script leaves what an undisturbed run would", function()
    local contest = Contest.new({ "mended", tables = { "sums" }, [[
      local broken_from = neap.param("broken_from", 1e9)
      write(with_deletions(keyed()):to_table "rows":group_by(function(e) return e.ref end):reduce("sums", {
        seed = 0,
        sub = function(sum, e) return sum - e.id end,
        add = function(sum, e)
          fail_if(e.id >= broken_from, e.id)
          return sum + e.id
        end,
      }):to_stream())
    ]] }, input.random(input.PROFILES.dense, trial.SEED))
    finally(function() contest:close() end)

    contest:prepare()
    for turn, workers in ipairs(Contest.WORKERS) do
      local result = contest:start(workers, "--final --set broken_from=" .. turn * 900).finish()
      assert.are.equal(1, result.status, result.err)
      assert.matches("unlucky " .. turn * 9 .. "%d%d", result.err)
    end
    contest:run(2)
  end)
end)
