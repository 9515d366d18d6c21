-- Collects a shop's webhooks. The shop signs each body, and sends it again if it gets no answer.
local neap = require "neap"

local key = neap.env "WEBHOOK_SECRET"

local function is_signed(body, headers)
  return neap.hash.equal(headers["X-Signature"] or "", "sha256=" .. neap.hash.hmac("sha256", key, body))
end

local url = ("http://127.0.0.1:%d/shop"):format(neap.param("port", 8080))

neap.from(neap.http(url, { name = "shop", verify = is_signed }))
  :dedupe("deliveries", function(event) return event.id end, { ttl = "7d" })
  :map(function(event, meta)
    event.topic = meta.headers["x-topic"]
    return event
  end)
  :to(neap.file "out/events.jsonl")
