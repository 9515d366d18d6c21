-- Counts the words of a text, and keeps each count in Redis under the key word:WORD.
local neap = require "neap"

local WORD = neap.regex "[\\p{L}\\p{N}']+"

neap.from(neap.file("text.txt", { format = "lines" }))
  :flat_map(function(line) return WORD:all(neap.utf8.lower(line)) end)
  :key_by(function(word) return word end)
  :reduce("counts", { seed = 0, add = function(count) return count + 1 end })
  :to_stream()
  -- Setting a total, unlike adding one, does no harm if a crash repeats it.
  :to(neap.redis(neap.env "REDIS_URL", {
    key = function(_, meta) return "word:" .. meta.key end,
    ttl = "1d",
  }))
