-- Writes made-up JSON Lines on standard output. The same arguments give the same bytes.
-- Usage: luajit generate.lua people|logs|users COUNT SEED
local random, format, concat = math.random, string.format, table.concat

local EPOCH_MS = 1700000000000

local SOUNDS = {
  "ba", "dor", "em", "fa", "gil", "hu", "is", "jø", "ken", "li", "mar", "ne",
  "os", "pi", "qua", "ro", "sel", "tu", "ur", "vi", "wil", "xe", "yo", "zé",
}
local COUNTRIES = {
  "United States", "United States", "Australia", "Austria", "Belgium", "Chile", "Iceland",
  "India", "Japan", "Netherlands", "Panamá", "Perú", "Portugal", "Sweden",
}
local NATIONS = { "US", "AU", "BE", "IN", "NL", "SE" }
local GENDERS = { "female", "male" }
local TITLES = { "Dr", "Mr", "Ms" }
local METHODS = { "GET", "GET", "GET", "POST", "PUT" }
local TAGS = { "beta", "edge", "h2", "mobile", "v6" }
-- As they stand between the quotes of a JSON string.
local AGENTS = {
  "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:131.0) Gecko/20100101 Firefox/131",
  "Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 Chrome/126.0.0.0 Mobile",
  "Wget/1.21.3",
  [[checker/2 \"uptime\"]],
}
local STATUSES = {}
for _, share in ipairs { { 200, 70 }, { 204, 5 }, { 301, 5 }, { 404, 10 }, { 500, 6 }, { 503, 4 } } do
  for _ = 1, share[2] do STATUSES[#STATUSES + 1] = share[1] end
end

local function pick(list)
  return list[random(#list)]
end

local function name()
  local text = pick(SOUNDS):gsub("^%l", string.upper)
  for _ = 1, random(3) do text = text .. pick(SOUNDS) end
  return text
end

local function hex(digits)
  local text = ""
  while #text < digits do text = text .. format("%08x", random(0, 0xffffffff)) end
  return text:sub(1, digits)
end

local function anniversary(first_year, last_year)
  local year = random(first_year, last_year)
  return format('{"date":"%d-%02d-%02dT%02d:%02d:00.%03dZ","age":%d}',
    year, random(12), random(28), random(0, 23), random(0, 59), random(0, 999), 2024 - year)
end

local function location()
  local postcode = random() < 0.8 and random(10000, 99999) or format('"%s"', hex(6):upper())
  return concat {
    format('{"street":{"number":%d,"name":"%s Street"},', random(9999), name()),
    format('"city":"%s","state":"%s","country":"%s","postcode":%s,', name(), name(), pick(COUNTRIES), postcode),
    format('"coordinates":{"latitude":"%.4f","longitude":"%.4f"},', random() * 180 - 90, random() * 360 - 180),
    format('"timezone":{"offset":"%+d:00","description":"%s, %s"}}', random(-11, 12), name(), name()),
  }
end

local function picture()
  local url = "https://example.com/portraits/%s/" .. random(0, 99) .. ".jpg"
  return format('{"large":"%s","medium":"%s","thumbnail":"%s"}',
    url:format "large", url:format "medium", url:format "thumbnail")
end

local function tags()
  local count, first = random(0, 2), random(#TAGS)
  if count < 2 then return count == 0 and "[]" or format('["%s"]', TAGS[first]) end
  return format('["%s","%s"]', TAGS[first], TAGS[(first + random(0, #TAGS - 2)) % #TAGS + 1])
end

local function random_63_bits()
  return random(0, 0x7fffffff) * 0x100000000LL + random(0, 0xffffffff)
end

local kinds = {}

-- Nested records of about 1 KB.
function kinds.people(n)
  local first, last = name(), name()
  return concat {
    format('{"gender":"%s","name":{"title":"%s","first":"%s","last":"%s"},', pick(GENDERS), pick(TITLES), first, last),
    format('"location":%s,"email":"%s.%s%d@example.com",', location(), first:lower(), last:lower(), n),
    format('"login":{"uuid":"%s","username":"%s","salt":"%s",', hex(32), name():lower(), hex(8)),
    format('"md5":"%s","sha1":"%s","sha256":"%s"},', hex(32), hex(40), hex(64)),
    format('"dob":%s,"registered":%s,', anniversary(1945, 2004), anniversary(2005, 2023)),
    format('"phone":"555-%04d","cell":"555-%04d",', random(0, 9999), random(0, 9999)),
    format('"id":{"name":"REF","value":%s},', random() < 0.7 and format('"%s"', hex(9)) or "null"),
    format('"picture":%s,"nat":"%s"}', picture(), pick(NATIONS)),
  }
end

-- Access logs of about 330 bytes, up to two seconds out of order. One in ten is a server error.
function kinds.logs(n)
  local status = pick(STATUSES)
  local seconds = math.floor(-math.log(1 - random()) / 8 * 1e4) / 1e4
  return concat {
    format('{"ts":%d,"trace_id":%d,', EPOCH_MS + n + random(2000), random_63_bits()),
    format('"host":"web-%02d","user":"u%d","ip":"203.0.113.%d",', random(0, 39), random() ^ 3 * 50000, random(0, 255)),
    format('"method":"%s","path":"/api/v1/%s/%d",', pick(METHODS), pick(SOUNDS), random(0, 999999)),
    format('"status":%d,"bytes":%d,"seconds":%s,', status, random(0, 99999), seconds),
    format('"agent":"%s","tags":%s,', pick(AGENTS), tags()),
    random() < 0.5 and format('"referrer":"https://example.com/%s"', name()) or '"referrer":null',
    status < 500 and "}"
      or format([[,"error":{"kind":"upstream","detail":"%s gave up\n\tafter %d tries"}}]], name(), random(0, 8)),
  }
end

-- A changelog of about 70 bytes a row, with ten rows for each key. One in twenty is a deletion.
function kinds.users(_, count)
  local id = random(0, math.max(math.floor(count / 10), 1) - 1)
  if random() < 0.05 then return format('{"id":"u%d","deleted":true}', id) end
  return format('{"id":"u%d","country":"%s","age":%d,"income":%d}',
    id, pick(COUNTRIES), random(10, 90), random(0, 199999))
end

local row, count, seed = kinds[arg[1]], tonumber(arg[2]), tonumber(arg[3])
assert(row and count and seed, "usage: generate.lua people|logs|users COUNT SEED")
math.randomseed(seed)
for n = 0, count - 1 do
  assert(io.write(row(n, count), "\n"))
end
assert(io.flush())
