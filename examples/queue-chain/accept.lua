-- The first hop: sorts incoming orders into a queue for each kind.
local neap = require "neap"

local function queue_for(order)
  if order.quantity < 0 then return "returns" end
end

neap.from(neap.queue "incoming"):to(neap.queue(queue_for, { default = "orders", retention = "7d" }))
