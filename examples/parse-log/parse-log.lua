-- A web server's access log becomes JSON Lines. Lines of any other shape are kept in a second file.
local neap = require "neap"

-- With the x flag, a pattern's own spaces and line ends are only layout.
local REQUEST = neap.regex.compile([[
  ^ (?<client>\S+) \s \S+ \s (?: - | (?<user>\S+) ) \s
  \[ (?<time>.+?) \] \s
  " (?<method>[A-Z]+) \s (?<path>\S+) \s HTTP/[\d.]+ " \s
  (?<status>\d{3}) \s (?: - | (?<bytes>\d+) ) $
]], "x")

local function parse(line)
  local request = REQUEST:extract(line) -- a table of the named groups that matched
  local time = assert(neap.time.parse(request.time, "%d/%b/%Y:%H:%M:%S %z"))
  request.time = neap.time.format(time)
  request.status = tonumber(request.status)
  request.bytes = tonumber(request.bytes or 0)
  return request
end

local lines = neap.from(neap.file("access.log", { format = "lines" }))
  :route(function(line) return REQUEST:test(line) and "requests" or "others" end, { "requests", "others" })

lines.requests:map(parse):to(neap.file "out/requests.jsonl")
lines.others:to(neap.file("out/others.log", { format = "lines" }))
