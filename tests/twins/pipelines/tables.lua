local ROWS = 'local rows = with_deletions(keyed()):to_table "rows"\n'

local SIDES = [[
  local left, right = sides()
  left, right = left:to_table "left", right:to_table "right"

  local function pair(a, b, meta)
    if a and b and (a.n + b.n) % 10 == 0 then return nil end
    return { left = a and { a.id, a.big }, right = b and (b.id % 4 == 0 and b or b.id), of = meta.key }
  end
]]

-- `hash` shows the order of the calls, and that each takes away just what was added.
local SUMS = [[
  local function add(sum, e)
    return { count = sum.count + 1, n = sum.n + e.n, hash = mix(sum.hash, e.id), added = e.big }
  end
  local function sub(sum, e)
    return { count = sum.count - 1, n = sum.n - e.n, hash = mix(sum.hash, 2 * e.id), removed = e.big }
  end
  local ZERO = { count = 0, n = 0 }
]]

local pipelines = {
  { "to_table", tables = { "rows" }, ROWS .. "write(rows:to_stream())" },

  { "to_stream with a new key", ROWS .. [[
    write(rows:to_stream(function(row) return row == GONE and "gone" or row.n % 3 end))
  ]] },

  { "filter and map", tables = { "rows", "kept", "mapped" }, ROWS .. [[
    write(rows:filter(function(e) return e.n >= 25 end, { name = "kept" })
      :map(function(e) return e.ref and { ref = e.ref, odd = e.n % 2 } or nil end, { name = "mapped" })
      :to_stream())
  ]] },

  { "process on a table", ROWS .. [[
    write(rows:process("history", function(e, state)
      local before = state.last
      state.changes, state.last = (state.changes or 0) + 1, e ~= GONE and e or nil
      if e == GONE or e.n < 10 then return nil end
      return { before = before, changes = state.changes }
    end):to_stream())
  ]] },

  { "group_by and reduce", tables = { "sums" }, ROWS .. SUMS .. [[
    write(rows:group_by(function(e) return e.ref end)
      :reduce("sums", { seed = ZERO, add = add, sub = sub }):to_stream())
  ]] },

  { "groups that are deleted when empty, grouped again", tables = { "sums", "sizes" }, ROWS .. SUMS .. [[
    write(rows:filter(function(e) return e.n > 9 end)
      :group_by(function(e) return e.ref, { id = e.id, n = e.n, big = e.big } end)
      :reduce("sums", {
        seed = ZERO, add = add, sub = function(sum, e) return sum.count > 1 and sub(sum, e) or GONE end,
      })
      :group_by(function(sum) return sum.count, { id = sum.hash, n = sum.n } end)
      :reduce("sizes", { seed = ZERO, add = add, sub = sub }):to_stream())
  ]] },

  { "a join, grouped", tables = { "sums" }, SIDES .. SUMS .. [[
    write(left:left_join(right, function(a, b) return { id = a.id, n = a.n, team = b and b.n % 6 } end)
      :group_by(function(row) return row.team end)
      :reduce("sums", { seed = ZERO, add = add, sub = sub }):to_stream())
  ]] },
}

for _, join in ipairs {
  { "join" }, { "left_join" }, { "outer_join" }, { "join", foreign = true }, { "left_join", foreign = true },
} do
  pipelines[#pipelines + 1] = { join[1] .. (join.foreign and " by foreign key" or " by key"), tables = { "pairs" },
    SIDES .. ('write(left:%s(right, pair, { name = "pairs", %s }):to_stream())'):format(
      join[1], join.foreign and "on = function(e) return e.ref end" or "") }
end

return pipelines
