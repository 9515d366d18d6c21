-- People in the United States go to one CSV file, and everyone else to another.
local neap = require "neap"

local COLUMNS = { "name", "city", "country" }

local function to_row(person)
  return {
    name = person.name.first .. " " .. person.name.last,
    city = person.location.city or "unknown",
    country = person.location.country,
  }
end

local function region(row)
  return row.country == "United States" and "us" or "rest"
end

-- `route` gives a stream for each name in the list.
local people = neap.from(neap.file "people.jsonl"):map(to_row):route(region, { "us", "rest" })

people.us:to(neap.file("out/us.csv", { columns = COLUMNS }))
people.rest:to(neap.file("out/rest.csv", { columns = COLUMNS }))
