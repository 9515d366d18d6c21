-- Decodes each event, adds a member and queues it again.
local neap = require "neap"

neap.from(neap.queue "first")
  :map(function(request)
    request.failed = request.status >= 500
    return request
  end)
  :to(neap.queue "second")
