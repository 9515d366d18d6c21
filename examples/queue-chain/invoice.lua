-- The third hop: an invoice for each customer, which knows the queued events that it was made from.
local neap = require "neap"

local function invoice(lines, meta)
  local cents = 0
  for _, line in ipairs(lines) do cents = cents + line.cents end
  return { customer = meta.key, cents = cents, orders = meta.correlation.units, from = meta.correlation.source }
end

neap.from(neap.queue "priced")
  :batch("lines", { count = 100, time = "1m" })
  :map(invoice)
  :to(neap.queue "invoices")
  :to(neap.file "out/invoices.jsonl")
