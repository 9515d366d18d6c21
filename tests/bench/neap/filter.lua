-- Picks the server errors out of an access log, unchanged.
local neap = require "neap"

local function is_server_error(request)
  return request.status >= 500
end

neap.from(neap.file(neap.param "input"))
  :filter(is_server_error)
  :to(neap.file(neap.param "out" .. "/errors.jsonl"))
