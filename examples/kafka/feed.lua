-- Puts a file of orders on a topic, keyed by customer.
local neap = require "neap"

neap.from(neap.file "orders.jsonl")
  :key_by(function(order) return order.customer end)
  :to(neap.kafka("orders", { brokers = neap.param "brokers" }))
