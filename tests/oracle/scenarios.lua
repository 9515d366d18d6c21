-- What is compared on random input. `settings` go to both engines, and name the topology; times are in
-- milliseconds. `input` is the shape of the events. `shows` lists what each run must contain to prove anything:
-- a pattern that some result matches, or "late" for late events.
local scenarios = {}

local TWO, THREE = { "left", "right" }, { "left", "right", "third" }
local DELETION, TOMBSTONE, PAIR, NO_RIGHT, NO_LEFT = "^%(deleted%)", "tombstone", "<%d+ %d+>", " %->", "<%- "
local SUBTRACTION, LIST = "^%d+%-", ";%d+;"
local KINDS = { "join", "left_join", "outer_join" }
local GAPS = { join = {}, left_join = { NO_RIGHT }, outer_join = { NO_RIGHT, NO_LEFT } }

local function add(topology, settings, input, shows)
  local details = {}
  for name, value in pairs(settings) do
    details[#details + 1] = value == true and name or name == "kind" and value or name .. " " .. value
  end
  table.sort(details)
  settings.topology = topology
  local name = #details == 0 and topology or ("%s (%s)"):format(topology, table.concat(details, ", "))
  scenarios[#scenarios + 1] = { name = name, settings = settings, input = input, shows = shows }
end

for _, topology in ipairs {
  "to_table", "filter", "map", "process", "to_stream with new keys", "group deleted by sub", "group deleted by add",
  "map, process, filter", "to_stream, to_table",
} do
  add(topology, {}, {}, { DELETION })
end

for _, topology in ipairs { "group", "group with new values", "group without seed", "stream reduce, group" } do
  add(topology, {}, {}, { SUBTRACTION })
end
add("group, group", {}, {}, { "%+%d+%-" })
add("stream reduce", {}, {}, { TOMBSTONE })
add("stream reduce without seed", {}, { deletions = 0 }, { "%+" })

for _, kind in ipairs(KINDS) do
  add("join", { kind = kind }, { sides = TWO }, { DELETION, PAIR, unpack(GAPS[kind]) })
  add("join", { kind = kind, deleting = true }, { sides = TWO }, { DELETION, PAIR, unpack(GAPS[kind]) })
  add("join with itself", { kind = kind }, {}, { DELETION, unpack(GAPS[kind]) })
  add("join, join", { kind = kind }, { sides = THREE }, { DELETION, PAIR, unpack(GAPS[kind]) })
  add("group, join", { kind = kind }, { sides = TWO }, { "<%d+%-%d+ %d+>", unpack(GAPS[kind]) })
  add("filter, join, group", { kind = kind }, { sides = TWO }, { SUBTRACTION, PAIR, unpack(GAPS[kind]) })
end

for _, kind in ipairs { "join", "left_join" } do
  local gap = GAPS[kind][1]
  add("foreign join", { kind = kind }, { sides = TWO }, { DELETION, PAIR, gap })
  add("foreign join", { kind = kind, deleting = true }, { sides = TWO }, { DELETION, PAIR, gap })
  add("foreign join, foreign join", { kind = kind }, { sides = THREE }, { DELETION, PAIR, gap })
  add("foreign join, group", { kind = kind }, { sides = TWO }, { SUBTRACTION, gap })
  add("group, foreign join", { kind = kind }, { sides = TWO }, { DELETION, gap })
  add("stream-table join", { kind = kind }, { sides = TWO }, { TOMBSTONE, PAIR, gap })
  add("filter, stream-table join", { kind = kind }, { sides = TWO }, { PAIR, gap })
  add("group, stream-table join", { kind = kind }, { sides = TWO }, { " %d+%-%d+>", gap })
  add("stream-table join, reduce", { kind = kind }, { sides = TWO }, { PAIR, gap })
end
add("foreign join, count", {}, { sides = TWO }, { "^0 ", "^3 " })

-- The delays and graces here stay clear of the edge cases in edge_cases.lua: no event is exactly
-- `within + grace` behind, and in left and outer joins none is more than `within` behind without being late.
local JOIN = "stream-stream join"
add(JOIN, { kind = "join", within = 200, grace = 155 }, { sides = TWO, disorder = 500 }, { PAIR, TOMBSTONE, "late" })
add(JOIN, { kind = "join", within = 50, grace = 60000 }, { sides = TWO, disorder = 100 }, { PAIR })
for _, kind in ipairs(KINDS) do
  local shows = { PAIR, TOMBSTONE, "late", unpack(GAPS[kind]) }
  add(JOIN, { kind = kind, within = 300, grace = 200 }, { sides = TWO, disorder = 300, stragglers = 510 }, shows)
  add(JOIN, { kind = kind, within = 300, grace = 0 }, { sides = TWO, disorder = 290, stragglers = 310 }, shows)
  add(JOIN .. ", window", { kind = kind, within = 300, grace = 200 }, { sides = TWO, disorder = 300 },
    { ">;<", unpack(GAPS[kind]) })
end

local DISORDER = { disorder = 600, stragglers = 1000, deletions = 0.1 }
local WINDOWED = { LIST, TOMBSTONE, "late" }
for _, grace in ipairs { 0, 200 } do
  add("window", { size = 500, grace = grace }, DISORDER, WINDOWED)
  add("window", { size = 500, grace = grace, updates = true }, DISORDER, WINDOWED)
  add("window", { size = 500, every = 100, grace = grace }, DISORDER, WINDOWED)
  add("window", { size = 500, every = 150, grace = grace, updates = true }, DISORDER, WINDOWED)
  add("window", { gap = 150, grace = grace, updates = true }, DISORDER, WINDOWED)
  -- Off the grid of times, again to stay clear of an edge case.
  add("window", { gap = 150, grace = grace + 5 }, DISORDER, WINDOWED)
end
add("window", { size = 500, every = 150, grace = 200 }, DISORDER, WINDOWED)
add("table, window", { size = 500, grace = 60000 }, {}, { LIST, TOMBSTONE })

for _, topology in ipairs { "window, window", "window, reduce" } do
  add(topology, { size = 200, grace = 100 }, DISORDER, { LIST, "late" })
  add(topology, { size = 500, every = 250, grace = 100 }, DISORDER, { LIST, "late" })
  add(topology, { gap = 150, grace = 105 }, DISORDER, { LIST, "late" })
end

return scenarios
