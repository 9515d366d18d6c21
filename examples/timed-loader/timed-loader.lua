-- Sums sales by shop, and loads the sums into a warehouse with one request for each five minutes.
local neap = require "neap"

local warehouse = neap.http(neap.param "warehouse")

local function load_window(batches)
  local tokens, cents = {}, {}
  for batch in batches do
    for _, sale in ipairs(batch.events) do cents[sale.shop] = (cents[sale.shop] or 0) + sale.cents end
    tokens[#tokens + 1] = batch.token
  end
  if #tokens == 0 then return end

  local answer = warehouse:post("/loads", { cents_by_shop = cents })
  assert(answer.status == 200, answer.body)

  -- Only now are the sales done. After an error or a crash before this line, they come again.
  for _, token in ipairs(tokens) do token:ack() end
end

neap.from(neap.file "sales.jsonl")
  :processor(load_window, { window = "5m", eager = 1 })
