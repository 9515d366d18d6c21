local neap = require "neap"

local key = neap.param("key", "")
local options = { table = "logs", key = key ~= "" and key or nil }
local path = neap.param("sqlite", "")
neap.from(neap.file(neap.param "input"))
  :to(path ~= "" and neap.sqlite(path, options) or neap.postgres(neap.env "DATABASE_URL", options))
