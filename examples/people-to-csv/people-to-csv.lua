-- Nested people records become a CSV file of three columns.
local neap = require "neap"

neap.from(neap.file "people.jsonl")
  :map(function(person)
    return {
      name = person.name.first .. " " .. person.name.last,
      city = person.location.city or "unknown", -- a null member reads as nil
      country = person.location.country,
    }
  end)
  :to(neap.file("out/people.csv", { columns = { "name", "city", "country" } }))
