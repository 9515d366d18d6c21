-- The second hop: prices each order. The key travels with it through the queue.
local neap = require "neap"

local CENTS = { tea = 450, mug = 1200 }

neap.from(neap.queue "orders")
  :key_by(function(order) return order.customer end)
  :map(function(order) return { order = order.id, cents = CENTS[order.item] * order.quantity } end)
  :to(neap.queue "priced")
