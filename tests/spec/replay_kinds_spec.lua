-- Each kind of dead letter, replayed, leaves what a script that never failed would have.
local Replaying = require "tests.support.replaying"

local COUNT = "{ seed = 0, add = function(n) return n + 1 end }"
local TRIP_ON_N = ":map(function(e) trip(e.n % 5 == 0) return e end)"
local TRIP_ON_KEY = ':flat_map(function(v, meta) trip(meta.key == "k3") return { v } end)'

-- `place` is that of the first letter. With `stays_open`, windows do not close before the last replay.
local CASES = {
  { "a record that fails in one of two branches", script = [[
    local all = input()
    show(all, "first")
    show(all]] .. TRIP_ON_N .. ")" },

  { "records of several formats and files", files = {
    ["a/1.csv"] = 'n;note\n5;"a;b"\n6;c\n10;"two\nlines"\n', ["a/2.csv"] = "note,n\nx,15\ny,16\n",
    ["b.txt"] = "5\n6\n\n", ["c.json"] = '[{\n "n": 5 },\n {"n": 6}]', ["d.tsv"] = "5\tx\n6\ty\n",
  }, script = [[
    local Row = neap.record("Row", { { "n", "integer" }, { "note", "string" } })
    show(neap.from(neap.file("a/*.csv", { type = Row })):merge(neap.from(neap.file "c.json"))]] .. TRIP_ON_N .. [[)
    show(neap.from(neap.file("b.txt", { format = "lines" })):map(function(l) trip(l ~= "6") return l end), "lines")
    show(neap.from(neap.file("d.tsv", { header = false })):map(function(r) trip(r[1] == "5") return r end), "rows")]] },

  { "a list's values", script = [[
    show(neap.from(neap.list { { n = 5, big = neap.int "7816196644092205130" }, { n = 6 }, neap.tombstone, false })
      :flat_map(function(v) trip(type(v) ~= "table" or v.n ~= 6) return { v } end))]] },

  { "a record that fails in map_batch", script = [[
    show(input():map_batch(function(values)
      for _, e in ipairs(values) do trip(e.n % 5 == 0) end
      return values
    end))]] },

  { "an event after a key, beside other branches", place = "second", script = [[
    local all = timed()
    show(all, "before")
    show(all:process("first", pass), "sibling")
    show(all:process("second", function(e, state) state.n = e.n return e end)
      :timestamp(function(e) return e.t + 1 end)]] .. TRIP_ON_N .. ")" },

  { "values that JSON cannot hold, under a key that is not UTF-8", place = "exact", script = [[
    local Point = neap.record("Point", { { "x", "integer" }, { "at", "time" } })
    function Point:double() return self.x * 2 end
    input():map(function(e)
      if e.n % 3 == 0 then return neap.tombstone end
      return { point = Point { x = e.n, at = e.t }, big = neap.int "78161966440922051301", [7] = 0 / 0, raw = "\255\0",
        empty = neap.array(), null = neap.null }
    end):key_by(function() return "\254" end):process("exact", function(v, _, meta)
      trip(true)
      if v == neap.tombstone then return "gone" end
      local as_json = neap.json.encode { v.point, v.empty, v.null }
      return neap.base64.encode(table.concat({ meta.key, v.point:double(), as_json,
        tostring(v.big + 1), tostring(v[7] ~= v[7]), v.raw }, " "))
    end):to(neap.file(neap.param("out", "out") .. "/main.jsonl"))]] },

  { "an event with the key that dedupe has to put back", place = "ids", script = [[
    show(timed():dedupe("ids", function(e) return e.n end)]] .. TRIP_ON_N .. ")" },

  { "map_batch after a key", place = "map_batch after state", script = [[
    show(timed():process("state", pass):map_batch(function(values) return values end)
      :key_by(function(e) return e.n end):timestamp(function(e) return e.t + 1 end)]] .. TRIP_ON_N .. ")" },

  { "a look-up", place = "join with names", files = { ["names.jsonl"] = '{"k":"k0"}\n{"k":"k3"}\n' }, script = [[
    local names = neap.from(neap.file "names.jsonl"):key_by(function(e) return e.k end):to_table "names"
    show(timed():left_join(names, function(e, row) trip(e.n % 5 == 0) return { e, row } end))]] },

  { "an event of a window that is still open", place = "sums", stays_open = true, script = [[
    show(timed():window { size = "1h" }
      :reduce("sums", { seed = 0, add = function(sum, e) trip(e.n % 5 == 0) return sum + e.n end }))]] },

  { "a window's result", place = "counts/results", script = [[
    show(timed():window { size = "2s" }:reduce("counts", ]] .. COUNT .. ")" .. TRIP_ON_KEY .. ")" },

  { "a session's result", place = "counts/results", script = [[
    show(timed():window { gap = "1s" }:reduce("counts", {
      seed = 0, add = function(n) return n + 1 end, merge = function(a, b) return a + b end,
    })]] .. TRIP_ON_KEY .. ")" },

  { "a batch's list, full or at the end", place = "lists/results", script = [[
    show(timed():batch("lists", { count = 4 }):timestamp(function(list) return list[1].t end)
      :map(function(list) list[1].seen = (list[1].seen or 0) + 1 return list end)]] .. TRIP_ON_KEY .. ")" },

  { "a table's change, also a deletion", place = "to_stream after rows", script = [[
    local rows = timed():map(function(e) return e.n % 4 == 0 and neap.tombstone or e end):to_table "rows"
    show(rows:to_stream(), "sibling")
    show(rows:to_stream()]] .. TRIP_ON_KEY .. ")" },

  { "a timer", place = "alarms/timer", script = [[
    show(timed():process("alarms", function(e) neap.timer(e.t + 50, e.n) end, {
      on_timer = function(_, meta) trip(meta.timer % 5 == 0) return meta.timer end,
    }))]] },

  { "an event of a join that found no match", place = "pairs/left_alone", script = [[
    local all = timed()
    show(all:filter(function(e) return e.n % 2 == 1 end):outer_join(all:filter(function(e) return e.n % 2 == 0 end),
      function(a, b) trip(true) return { a = a, b = b } end, { name = "pairs", within = "10ms" }))]] },
}

for _, workers in ipairs { 1, 3 } do
  describe(("a replay with %d workers runs"):format(workers), function()
    local subject
    before_each(function() subject = Replaying.new(120) end)
    after_each(function() subject:close() end)

    for _, case in ipairs(CASES) do
      it(case[1], function()
        for name, text in pairs(case.files or {}) do subject.space:write(name, text) end
        subject:script(case.script)
        local flags = ("--workers %d %s "):format(workers, case.stays_open and "" or "--final")
        subject:run(3, flags .. "--set broken=true")
        local before = subject:letters()
        assert.equal(case.place, before[1].place)

        local log = subject:run(3, flags .. "--set broken=true --replay")
        assert.matches(("replayed %d dead letters?, of which %d failed again"):format(#before, #before), log)
        local after = subject:letters()
        for i, letter in ipairs(before) do letter.id, letter.time = letter.id + #before, after[i].time end
        assert.same(before, after)

        subject:run(0, ("--workers %d --final --replay"):format(4 - workers))
        assert.same({}, subject:letters())
        assert.equal(subject:expected(), subject:lines "out")
      end)
    end
  end)
end
