-- The workloads as a plain LuaJIT loop over lua-cjson, writing into the current directory.
-- Usage: luajit cjson_loop.lua WORKLOAD INPUT
local cjson = require "cjson"

local decode, encode = cjson.decode, cjson.encode

local BUFFER_BYTES = 256 * 1024

local function open(path, mode)
  local file = assert(io.open(path, mode))
  file:setvbuf("full", BUFFER_BYTES)
  return file
end

local workloads = {}

function workloads.translate(input)
  local us, rest = open("us.jsonl", "w"), open("rest.jsonl", "w")
  for line in input:lines() do
    local person = decode(line)
    local location = person.location
    local out = location.country == "United States" and us or rest
    out:write(encode {
      firstName = person.name.first, lastName = person.name.last, gender = person.gender,
      birthDate = person.dob.date, nationality = person.nat, email = person.email,
      addr = {
        addr1 = location.street.number .. " " .. location.street.name,
        postcode = location.postcode, city = location.city, state = location.state, country = location.country,
        latitude = location.coordinates.latitude, longitude = location.coordinates.longitude,
        tzOffset = location.timezone.offset, tzDesc = location.timezone.description,
      },
    }, "\n")
  end
end

function workloads.filter(input)
  local out = open("errors.jsonl", "w")
  for line in input:lines() do
    if decode(line).status >= 500 then out:write(line, "\n") end
  end
end

function workloads.mutate(input)
  local out = open("logs.jsonl", "w")
  for line in input:lines() do
    local request = decode(line)
    request.level = request.status >= 500 and "error" or "info"
    request.ip = nil
    out:write(encode(request), "\n")
  end
end

workloads[arg[1]](open(arg[2], "r"))
