-- Adds each sale's product from a database, with one query for a whole batch of sales.
local neap = require "neap"

local catalogue = neap.sqlite "out/catalogue.db"

neap.from(neap.file "sales.jsonl")
  :map_batch(function(sales)
    local skus, products = {}, {}
    for _, sale in ipairs(sales) do skus[#skus + 1] = sale.sku end
    -- With neap.postgres, the condition is `sku = ANY($1)`.
    for _, row in ipairs(catalogue:query("SELECT sku, name, cents FROM products WHERE sku IN (?)", skus)) do
      products[row.sku] = row
    end
    for _, sale in ipairs(sales) do
      local product = products[sale.sku]
      sale.product = product and product.name or neap.null
      sale.cents = product and product.cents * sale.qty or neap.null
    end
    return sales
  end)
  :to(neap.file "out/sales.jsonl")
