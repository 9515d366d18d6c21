-- Stores new rows in scattered order, as fast as it can.
local neap = require "neap"

neap.from(neap.tick "1ms")
  :flat_map(function() for _ = 1, 1000 do neap.emit(neap.uuid()) end end)
  :key_by(function(id) return id end)
  :process("rows", function(id, state) state.text = id:rep(6) end)
  :to(neap.null())
