-- A real HTTP service in a workspace (lookup_service.py), and what the specs of look-ups share.
local cjson = require "cjson"
local process = require "tests.support.process"

local quote = process.quote

local Lookups = {}
Lookups.__index = Lookups

-- `tls` is shell text: the files of a certificate and its key, and perhaps of the clients' certificate.
function Lookups.start(space, tls)
  local self = setmetatable({ space = space, tls = tls, port = 0 }, Lookups)
  self:restart()
  self.url = ("%s://127.0.0.1:%d"):format(tls and "https" or "http", self.port)
  return self
end

function Lookups:restart()
  self.process = self.space:spawn(("exec python3 %s %d %s"):format(
    quote(self.space.root .. "/tests/support/lookup_service.py"), self.port, self.tls or ""))
  self.port = process.await("the service to listen", function()
    assert(not self.process:poll(), self.process.err())
    return tonumber(self.process.out():match "(%d+)\n")
  end)
end

function Lookups:kill()
  self.process:signal "KILL"
  self.process:wait()
end

function Lookups:get(path)
  return self.space:shell("exec curl -sS --noproxy '*' " .. quote(self.url .. path))
end

-- { seen = requests by target, peak = the most open at once by route, connections = how many so far }
function Lookups:stats()
  return cjson.decode(self:get "/stats")
end

-- The requests that the present process has had at /collect.
function Lookups:collected()
  local requests = {}
  for line in self.process.out():gmatch "({[^\n]*)\n" do requests[#requests + 1] = cjson.decode(line) end
  return requests
end

-- How many targets were asked for, and the most requests for any one.
function Lookups:counts()
  local targets, most = 0, 0
  for _, count in pairs(self:stats().seen) do targets, most = targets + 1, math.max(most, count) end
  return targets, most
end

-- Writes p.lua, in which `api` is this service and `name(id [, query])` looks an item up.
function Lookups:script(body)
  self.space:script(([[local url = %q; local api = neap.http(url);
    local function name(id, query)
      return neap.json.decode(api:get("/item/{id}", { path = { id = id }, query = query }).body).name end; ]])
    :format(self.url):gsub("\n", "") .. body)
end

-- JSON Lines with the member `n`.
function Lookups.events(first, last)
  local lines = {}
  for n = first, last do lines[#lines + 1] = ('{"n":%d}\n'):format(n) end
  return table.concat(lines)
end

-- The lines that `line` gives for each number, where it gives one.
function Lookups.lines(count, line)
  local lines = {}
  for n = 1, count do lines[#lines + 1] = line(n) or nil end
  return table.concat(lines, "\n") .. "\n"
end

function Lookups.dead_letters(space, data)
  local letters = {}
  for line in space:neap("dead list p --data " .. (data or "data")).out:gmatch "[^\n]+" do
    letters[#letters + 1] = cjson.decode(line)
  end
  return letters
end

return Lookups
