-- Stands in for a warehouse: it keeps each load as a line.
local neap = require "neap"

neap.from(neap.http(neap.param "warehouse" .. "/loads")):to(neap.file "out/loads.jsonl")
