-- Turns each person into a contact of another shape, and files it by country.
local neap = require "neap"

local function address(location)
  local street, coordinates, timezone = location.street, location.coordinates, location.timezone
  return {
    addr1 = street.number .. " " .. street.name,
    postcode = location.postcode,
    city = location.city,
    state = location.state,
    country = location.country,
    latitude = coordinates.latitude,
    longitude = coordinates.longitude,
    tzOffset = timezone.offset,
    tzDesc = timezone.description,
  }
end

local function contact(person)
  return {
    firstName = person.name.first,
    lastName = person.name.last,
    gender = person.gender,
    birthDate = person.dob.date,
    nationality = person.nat,
    email = person.email,
    addr = address(person.location),
  }
end

local function region(entry)
  return entry.addr.country == "United States" and "us" or "rest"
end

local REGIONS = { "us", "rest" }
local contacts = neap.from(neap.file(neap.param "input")):map(contact):route(region, REGIONS)
for _, name in ipairs(REGIONS) do
  contacts[name]:to(neap.file(("%s/%s.jsonl"):format(neap.param "out", name)))
end
