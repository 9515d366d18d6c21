-- Adds to each order its customer, from an HTTP service. Up to 16 look-ups wait at once, and the order is kept.
local neap = require "neap"

local api = neap.http(neap.param "api")
local customers = neap.cache { size = 10000, ttl = "5m" }

local function fetch_customer(id)
  local answer = api:get("/customers/{id}", { path = { id = id } })
  if answer.status == 404 then return neap.null end
  assert(answer.status == 200, "the service answered " .. answer.status)
  return neap.json.decode(answer.body)
end

neap.from(neap.file "orders.jsonl")
  :enrich(function(order)
    local customer = customers:get(order.customer_id)
    if customer == nil then
      customer = fetch_customer(order.customer_id)
      customers:set(order.customer_id, customer)
    end
    order.customer = customer
    return order
  end, { concurrency = 16 })
  :to(neap.file "out/orders.jsonl")
