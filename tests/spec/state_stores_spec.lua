-- The options of tables' stores, deletions, and reading state with `neap get`.
local Stateful = require "tests.support.stateful"

local job
before_each(function() job = Stateful.new() end)
after_each(function() job:close() end)

local SIDES = [[
  local left, right = rows "l":to_table "left", rows "r":to_table "right"
  local function first(v) return v end
]]

describe("store options", function()
  for step, table in pairs {
    to_table = 'rows "l":to_table("own", STORE)',
    reduce = 'rows "l":reduce("own", { add = function(_, v) return v end }, STORE)',
    filter = "left:filter(first, STORE)",
    map = "left:map(first, STORE)",
    process = 'left:process("own", first, STORE)',
    join = "left:join(right, first, STORE)",
    left_join = "left:left_join(right, first, STORE)",
    outer_join = "left:outer_join(right, function(v) return v or nil end, STORE)",
    ["a join by foreign key"] = 'left:join(right, first, { on = function() return "a" end }, STORE)',
    ["a grouped reduce"] = 'left:group_by(function(_, meta) return meta.key end)'
      .. ':reduce("own", { add = first, sub = function() return neap.tombstone end }, STORE)',
  } do
    it("are all taken by " .. step, function()
      job:script(SIDES .. [[
        neap.pipeline { checkpoint = "7d" }
        local Row = neap.record("Row", { { "z", "integer" }, { "a", "string", default = "none" } })
        local STORE = { name = "named", store = "memory", cache = true, ttl = "1h", type = Row, changelog = false }
        local made = ]] .. table .. [[
        assert(made:store_name() == "named")
        show(made:to_stream())]])
      assert.equal('a={"z":2,"a":"none"}', job:output 'r:a=0 l:a={"z":1} l:a={"z":2}')
      assert.equal('{"z":2,"a":"none"}', job:get "named a")
      assert.equal("a=gone", job:output "l:a")
      assert.equal("", job:get "named")
      local log = job:log(step == "reduce" and 3 or 1, 'l:a={"z":"text"}')
      assert.matches("`z` of Row", step == "reduce" and job:dead_letters()[1].message or log)
    end)
  end

  for options, wanted in pairs {
    ['{ store = "memroy" }'] = 'did you mean "memory"',
    ["{ cahce = true }"] = 'did you mean "cache"',
    ["{ ttl = 5 }"] = "must be a duration",
    ["{ type = {} }"] = "neap.record",
    ['{ changelog = "yes" }'] = "true or false or a table",
    ['{ name = "left" }'] = 'two stores are named "left"',
    ["{ migrate = first }"] = "needs a `version`",
  } do
    it("are checked at load: " .. options, function()
      job:script(SIDES .. "show(left:map(first, " .. options .. "):to_stream())")
      assert.matches("p.lua:3: .*" .. wanted, job:log(2, ""))
    end)
  end

  it("keep a memory store's rows past the limit, and save them", function()
    job:script [[
      neap.pipeline { memory = "1MB" }
      keyed():map(function(e) return e.k:rep(200) end)
        :to_table("t", { store = "memory", changelog = { ["cleanup.policy"] = "compact" } })]]
    local keys = {}
    for n = 1, 3000 do keys[n] = 1000 + n end
    job:output(table.concat(keys, " "))
    assert.equal('"' .. ("1001"):rep(200) .. '"', job:get "t 1001")
    assert.equal(#keys, select(2, job:get("t"):gsub('"key"', "")))
  end)
end)

it("store_name gives a name that was given, or nil", function()
  job:script(SIDES .. [[
    local names = {}
    for i, made in ipairs {
      left, left:filter(first), left:map(first), left:join(right, first), left:process("processed", first),
      left:group_by(first):reduce("sums", sum()), keyed():reduce("counts", COUNT),
    } do
      names[i] = made:store_name() or false
    end
    show(input:map(function() return names end))]])
  assert.equal('=["left",false,false,false,"processed","sums","counts"]', job:output "a")
end)

it("unnamed joins find their rows again", function()
  job:script(SIDES .. [[
    show(left:join(right, math.max):join(left:join(right, math.min, { on = function() return "a" end }), math.pow)
      :to_stream())]])
  assert.equal("a=9", job:output "l:a=2 r:a=3")
  assert.equal("a=gone", job:output "r:a")
end)

describe("neap get", function()
  before_each(function()
    job:script [[
      rows():to_table "t"
      keyed():process("counts", count):window { size = "1h" }:reduce("windows", COUNT):to(neap.null())]]
    job:output 'b={"z":1.0,"a":[]} a=12345678901234567890 é="x" B=true gone=1 gone =0'
  end)

  it("prints one value, or exits 1", function()
    assert.equal('{"z":1.0,"a":[]}', job:get "t b")
    assert.equal('{"n":2}', job:get "counts gone")
    assert.equal("0", job:get "t ''")
    assert.matches('no row for "gone"', select(2, job:get "t gone"))
    assert.matches('no row for "A"', select(2, job:get "t A"))
  end)

  it("prints all rows in key order", function()
    assert.equal('{"key":"","value":0} {"key":"B","value":true} {"key":"a","value":12345678901234567890} '
      .. '{"key":"b","value":{"z":1.0,"a":[]}} {"key":"é","value":"x"}', job:get "t")
  end)

  it("names the stores that there are", function()
    assert.matches('no store "windows".*counts, t', select(2, job:get "windows"))
  end)
end)

describe("a tombstone", function()
  it("passes map, filter and map_batch without a call, and is written as null", function()
    job:script [[
      local function never() error "called" end
      rows():process("p", function(v) return v end):map(never):filter(never):map_batch(never):to(neap.stdout())]]
    assert.equal("null", job:output "a")
  end)

  it("is seen by the other steps of a stream", function()
    job:script [[
      local function is_gone(v) return v == neap.tombstone end
      local gone = rows()
      show(gone:process("p", is_gone):merge(
        gone:reduce("r", { seed = 0, add = function(_, v) return is_gone(v) end }):to_stream(),
        gone:dedupe("d", is_gone):key_by(is_gone), gone:batch("b", { count = 1 })))]]
    assert.equal("a=true a=true true=gone a=[null]", job:output "a")
  end)

  it("is emitted by a table only for a key that has a row", function()
    job:script 'show(rows():to_table("t"):filter(function(v) return v > 1 end):to_stream())'
    assert.equal("a=2 a=gone", job:output "a a=1 a a=2 a=1 a=0 a a")
  end)

  it("is seen by a table's process, and not by its filter, map or group_by", function()
    job:script [[
      local function number(v) return v + 0 end
      show(rows():to_table("t"):filter(number):map(number):process("p", function(v)
        return v == neap.tombstone and 0 or v
      end):group_by(number):reduce("sums", sum()):to_stream())]]
    assert.equal("5=5 5=0 0=0", job:output "a=5 a")
  end)

  it("is not what null or false are", function()
    job:script [[
      show(keyed():map(function(e) return neap.is_null(e, "v") and neap.null or e.v end):to_table("t")
        :map(function(v) return v end):to_stream())]]
    assert.equal("a=null b=false", job:output "a=null b=false")
    assert.equal('{"key":"a","value":null} {"key":"b","value":false}', job:get "t")
  end)
end)

describe("a table's sources", function()
  it("are read first in every run, also through a chain of joins", function()
    job:script [[
      local function pairs_in(name)
        return neap.from(neap.file(name .. ".jsonl")):key_by(function(e) return e[1] end)
          :map(function(e) return e[2] end)
      end
      local asked = keyed()
      local homes = pairs_in "people":left_join(pairs_in "titles":to_table "titles", function(city, title)
        return { city, title }
      end):to_table "homes"
      show(asked:left_join(homes, function(_, home) return home or false end))]]
    for _, key in ipairs { "a", "b" } do
      job.space:append("people.jsonl", ('["%s","Oslo"]\n'):format(key))
      job.space:append("titles.jsonl", ('["%s","Dr"]\n'):format(key))
      assert.equal(key .. '=["Oslo","Dr"]', job:output(key))
    end
  end)

  it("are read in step with a stream that they also feed", function()
    job:script 'show(rows "l":left_join(rows "r":to_table "t", function(_, row) return row or false end))'
    assert.equal("a=false a=1 a=2 a=false", job:output "l:a=0 r:a=1 l:a=0 r:a=2 l:a=0 r:a l:a=0")
  end)

  it("do not wait for each other when each stream joins the other's table", function()
    job.space:write("other.jsonl", '{"k":"a"}\n')
    job:script [[
      local one, other = keyed(), neap.from(neap.file "other.jsonl"):key_by(function(e) return e.k end)
      local function found(_, row) return row ~= nil end
      show(one:left_join(other:to_table "other", found):merge(other:left_join(one:to_table "one", found)))]]
    assert.equal("a=false a=true", job:output "a")
  end)
end)
