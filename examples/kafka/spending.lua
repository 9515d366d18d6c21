-- From topic to topic: what each customer has spent so far. The records' keys are the stream's.
local neap = require "neap"

local cluster = { brokers = neap.param "brokers" }

neap.from(neap.kafka("orders", cluster))
  :process("spent", function(order, customer)
    customer.cents = (customer.cents or 0) + order.cents
    return { cents = customer.cents, last_order = order.id }
  end)
  :to(neap.kafka("spending", cluster))
