-- Takes memory up to the limit, for each event.
local neap = require "neap"

neap.from(neap.tick "100ms")
  :map(function()
    local all = {}
    while true do all[#all + 1] = ("x"):rep(200) .. #all end
  end)
  :to(neap.null())
