-- Each order becomes a row for each of its items. An order with no items gives no rows.
local neap = require "neap"

neap.from(neap.file "orders.jsonl")
  :flat_map(function(order)
    for line, item in ipairs(order.items) do
      neap.emit {
        order = order.id, -- keeps all 19 digits
        line = line,
        customer = order.customer,
        sku = item.sku,
        cents = item.qty * item.cents,
      }
    end
  end)
  :to(neap.file("out/items.csv", { columns = { "order", "line", "customer", "sku", "cents" } }))
