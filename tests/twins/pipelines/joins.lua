local PAIR = [[
  local left, right = sides()

  local function brief(e)
    return e == nil and "none" or e == GONE and "gone" or e.id % 4 == 0 and e or { e.id, e.big }
  end

  local function pair(a, b, meta)
    local first, second = a ~= GONE and a or {}, b ~= GONE and b or {}
    fail_if(first.bad and (second.n or 0) % 2 == 0, ("%d with %d"):format(first.id or 0, second.id or 0))
    if first.n and first.n == second.n then return nil end
    return { left = brief(a), right = brief(b), seen = { meta.key, meta.time } }
  end
]]

local pipelines = {}

for _, step in ipairs { "join", "left_join" } do
  pipelines[#pipelines + 1] = { "a stream's " .. step .. " with a table", tables = { "rows" }, dead = { "unlucky" },
    PAIR .. ('write(left:%s(right:to_table "rows", pair), true)'):format(step) }
end

for _, step in ipairs { "join", "left_join", "outer_join" } do
  pipelines[#pipelines + 1] = { "a " .. step .. " of two streams", dead = { "unlucky", "late" },
    PAIR .. ('write(left:%s(right, pair, { name = "pairs", within = "2s", grace = "3s" }), true)'):format(step) }
end

pipelines[#pipelines + 1] = { "windows of an outer_join", dead = { "late" }, PAIR .. [[
  write(left:outer_join(right, pair, { name = "pairs", within = "2s", grace = "3s" })
    :window { size = "4s", grace = "0s" }
    :reduce("counts", { seed = 0, add = function(count) return count + 1 end }), true)
]] }

return pipelines
