-- Counts the words of a text. Each word gives a row with its count so far.
local neap = require "neap"

local WORD = neap.regex "[\\p{L}\\p{N}']+"

neap.from(neap.file("text.txt", { format = "lines" }))
  :flat_map(function(line) return WORD:all(neap.utf8.lower(line)) end)
  :key_by(function(word) return word end)
  :reduce("counts", { seed = 0, add = function(count) return count + 1 end })
  :to_stream()
  :map(function(count, meta) return { word = meta.key, count = count } end)
  :to(neap.file("out/counts.csv", { columns = { "word", "count" } }))
