local neap = require "neap"

local command = neap.param "command"

neap.from(neap.file(neap.param "input")):to(neap.redis(neap.param "url", {
  command = command,
  key = function(request) return command == "set" and request.trace_id or request.user end,
}))
