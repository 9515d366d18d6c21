-- Gives each request a level and takes away its address. Its other members pass through.
local neap = require "neap"

local function grade(request)
  request.level = request.status >= 500 and "error" or "info"
  request.ip = nil
  return request
end

neap.from(neap.file(neap.param "input"))
  :map(grade)
  :to(neap.file(neap.param "out" .. "/logs.jsonl"))
