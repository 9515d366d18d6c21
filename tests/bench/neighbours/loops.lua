-- Never returns from an event.
local neap = require "neap"

neap.from(neap.tick "1ms"):map(function() while true do end end):to(neap.null())
