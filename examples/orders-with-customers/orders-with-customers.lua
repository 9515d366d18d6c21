-- Adds each customer's name and city to their orders. The table is read before the stream.
local neap = require "neap"

-- A later row for an id replaces the earlier one.
local customers = neap.from(neap.file "customers.csv")
  :key_by(function(customer) return customer.id end)
  :to_table "customers"

neap.from(neap.file "orders.jsonl")
  :key_by(function(order) return order.customer end) -- keys are text, so 17 here meets "17" from the CSV
  :left_join(customers, function(order, customer)
    if customer then -- `join` would drop an order whose customer is unknown
      order.name = customer.name
      order.city = customer.city
    end
    return order
  end)
  :to(neap.file "out/orders.jsonl")
