-- The ten most viewed pages of each minute. One window counts per page, and a second ranks the counts.
local neap = require "neap"

local function more_viewed(a, b)
  if a.views ~= b.views then return a.views > b.views end
  return a.page < b.page
end

local function keep_top_ten(top, entry)
  top[#top + 1] = entry
  table.sort(top, more_viewed)
  top[11] = nil
  return top
end

neap.from(neap.file "views.csv")
  :timestamp(function(view) return view.at end)
  :key_by(function(view) return view.page end)
  :window { size = "1m" }
  :reduce("views", { seed = 0, add = function(views) return views + 1 end })
  :map(function(views, meta) return { page = meta.key, views = views } end)
  :key_by(function() return "all" end) -- one ranking for all pages
  :window { size = "1m" }
  :reduce("top", { seed = {}, add = keep_top_ten })
  :flat_map(function(top, meta)
    for rank, entry in ipairs(top) do
      neap.emit { minute = neap.time.format(meta.window_start), rank = rank, page = entry.page, views = entry.views }
    end
  end)
  :to(neap.file("out/top.csv", { columns = { "minute", "rank", "page", "views" } }))
