-- Keeps a PostgreSQL table of orders with their customers' names, from the change feeds of both.
-- A change to a customer reaches all their orders, and a deletion removes the row.
local neap = require "neap"

-- Each line has the row `before` and `after` a change. A deletion has no `after`.
local function mirror(name)
  return neap.from(neap.file(name .. ".jsonl"))
    :key_by(function(change) return (change.after or change.before).id end)
    :map(function(change) return change.after or neap.tombstone end)
    :to_table(name)
end

mirror("orders")
  :left_join(mirror "customers", function(order, customer)
    return { id = order.id, total = order.total, placed_at = order.placed_at, customer = customer and customer.name }
  end, { on = function(order) return order.customer_id end })
  :to_stream()
  :to(neap.postgres(neap.env "DATABASE_URL", { table = "order_details", key = "id" }))
