-- Writes a topic to a file.
local neap = require "neap"

neap.from(neap.kafka("spending", { brokers = neap.param "brokers" }))
  :map(function(total, meta) return { customer = meta.key, cents = total.cents, last_order = total.last_order } end)
  :to(neap.file("out/spending.csv", { columns = { "last_order", "customer", "cents" } }))
