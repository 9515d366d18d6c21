-- CSV rows are read into one record type, and written as JSON Lines from another.
local neap = require "neap"

-- Cells are converted to these types. A row that does not fit becomes a dead letter.
local Reading = neap.record("Reading", {
  { "station", "string" },
  { "fahrenheit", "number" },
  { "samples", "integer", default = 1 },
  { "note", "string?" },
})

function Reading:celsius()
  return (self.fahrenheit - 32) * 5 / 9
end

-- Members are written in this order.
local Report = neap.record("Report", {
  { "station", "string" },
  { "celsius", "number" },
  { "freezing", "boolean" },
  { "samples", "integer" },
  { "note", "string?" },
})

neap.from(neap.file("readings.csv", { type = Reading }))
  :map(function(reading)
    local celsius = reading:celsius()
    return Report {
      station = reading.station,
      celsius = celsius,
      freezing = celsius <= 0,
      samples = reading.samples,
      note = reading.note,
    }
  end)
  :to(neap.file("out/reports.jsonl", { type = Report }))
