-- Appends events to a queue, as fast as it can.
local neap = require "neap"

neap.from(neap.tick "1ms")
  :flat_map(function() for _ = 1, 2000 do neap.emit { id = neap.uuid():rep(8) } end end)
  :to(neap.queue "flood")
