local neap = require "neap"

local sink = neap.param "sink" == "queue" and neap.queue "posted" or neap.file "posted.jsonl"

neap.from(neap.http(neap.param "url")):to(sink)
