local MERGE = [[
  local function merge(earlier, later)
    earlier.count, earlier.hash = earlier.count + later.count, mix(earlier.hash, later.hash or 0)
    earlier.last = later.last
    return earlier
  end
]]

local pipelines = {}

for _, kind in ipairs {
  { "tumbling windows", '{ size = "10s", grace = "2s" }' },
  { "hopping windows", '{ size = "10s", every = "3s", grace = "1s" }' },
  { "sessions", '{ gap = "2s" }' },
} do
  for _, updates in ipairs { false, true } do
    pipelines[#pipelines + 1] = { kind[1] .. (updates and " with updates" or ""), dead = { "unlucky", "late" },
      MERGE .. ([[
        write(with_deletions(keyed()):window %s
          :reduce("totals", { seed = {}, add = tally, %s updates = %s }), true)
      ]]):format(kind[2], kind[2]:find "gap" and "merge = merge," or "", updates) }
  end
end

for _, pipeline in ipairs {
  { "windows without a key, a seed or grace", small = true, dead = { "late" }, [[
    write(events:window { size = "1s", grace = "0s" }
      :reduce("best", { add = function(best, e) return e.n > best.n and e or best end }), true)
  ]] },

  { "windows whose results raise", dead = { "unlucky" }, [[
    write(keyed():window { size = "10s" }:reduce("totals", { seed = {}, add = tally }):map(function(total, meta)
      fail_if(total.hash % 11 == 0, meta.key .. " from " .. meta.window_start)
      return total
    end), true)
  ]] },

  { "windows of windows, under another key and with less grace", dead = { "late" }, [[
    write(keyed():window { size = "5s", grace = "4s" }:reduce("fine", { seed = {}, add = tally })
      :key_by(function(total) return total.last.n % 7 end)
      :window { size = "15s", every = "5s", grace = "0s" }
      :reduce("coarse", { seed = {}, add = function(sum, total)
        return { count = (sum.count or 0) + total.count, hash = mix(sum.hash, total.hash), last = total.last }
      end }), true)
  ]] },

  { "windows of sessions", dead = { "late" }, MERGE .. [[
    write(keyed():window { gap = "3s", grace = "3s" }:reduce("visits", { seed = {}, add = tally, merge = merge })
      :window { size = "20s", grace = "0s" }
      :reduce("visitors", { add = merge }), true)
  ]] },
} do pipelines[#pipelines + 1] = pipeline end

return pipelines
