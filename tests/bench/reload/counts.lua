-- Counts by key, and prints one event in a thousand, so that a pause shows in the output.
local neap = require "neap"
local version = neap.param "version"

neap.from(neap.file(neap.param "input", { format = "lines" }))
  :key_by(function(line) return line end)
  :process("counts", function(line, state)
    state.count = (state.count or 0) + 1
    if line:sub(-3) == "000" then return version end
  end)
  :to(neap.stdout { format = "lines" })
