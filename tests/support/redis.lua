-- A real Redis server that belongs to one spec, and a small client for it.
--
--   local redis = Redis.start()             -- redis:close() ends it
--   redis:call("SET", "k", "v")
local http = require "tests.support.http"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local Redis = {}
Redis.__index = Redis

-- `settings` are lines for redis.conf.
function Redis.start(settings)
  local self = setmetatable({ space = Workspace.new() }, Redis)
  self:configure(settings or "")
  self:restart()
  return self
end

-- For the next start.
function Redis:configure(settings)
  self.space:write("redis/extra.conf", settings .. "\n")
end

function Redis:service(action)
  if self.connection then self.connection:close() end
  self.connection = nil
  return self.space:shell(("%s %s redis redis"):format(process.quote(Workspace.root .. "/tests/services.sh"), action))
end

function Redis:restart()
  self.url = self:service "start":match "%S+"
  self.port = tonumber(self.url:match "%d+$")
end

function Redis:kill()
  self:service "kill"
end

function Redis:signal(name)
  process.signal(tonumber(self.space:read "redis/pid"), name)
end

function Redis:close()
  self:service "stop"
  self.space:close()
end

-- `at` is where the unread bytes start.
local function take(self, length)
  local connection = self.connection
  while true do
    local last = length and self.at + length or connection.heard:find("\r\n", self.at, true)
    if last and last < #connection.heard then
      local text = connection.heard:sub(self.at, last - 1)
      self.at = last + 2
      return text
    end
    connection.heard, self.at = connection.heard:sub(self.at), 1
    assert(connection:hear_more(), "Redis has hung up")
  end
end

local function read_reply(self)
  local kind, rest = take(self):match "^(.)(.*)$"
  if kind == "-" then error(rest) end
  if kind == "+" then return rest end
  if kind == ":" then return tonumber(rest) end
  if rest == "-1" then return nil end
  if kind == "$" then return take(self, tonumber(rest)) end
  local items = {}
  for i = 1, tonumber(rest) do items[i] = read_reply(self) or false end
  return items
end

-- Sends a list of commands at once, and gives the last reply. An error is raised.
function Redis:pipeline(commands)
  if not self.connection then self.connection, self.at = assert(http.connect(self.port)), 1 end
  local parts = {}
  for _, command in ipairs(commands) do
    parts[#parts + 1] = ("*%d\r\n"):format(#command)
    for _, word in ipairs(command) do parts[#parts + 1] = "$" .. #tostring(word) .. "\r\n" .. word .. "\r\n" end
  end
  assert(self.connection:send(table.concat(parts)))
  for _ = 2, #commands do read_reply(self) end
  return read_reply(self)
end

function Redis:call(...)
  return self:pipeline { { ... } }
end

function Redis:hash(key)
  local list, fields = self:call("HGETALL", key), {}
  for i = 1, #list, 2 do fields[list[i]] = list[i + 1] end
  return fields
end

-- Adds entries with the field `n`, and the ids FIRST-0 to LAST-0.
function Redis:add_numbered(stream, first, last)
  local commands = {}
  for n = first, last do commands[#commands + 1] = { "XADD", stream, n .. "-0", "n", n } end
  self:pipeline(commands)
end

-- Writes a script in which `redis([options])` is a connector for this server, and `input()` reads in.jsonl.
function Redis:script(space, body, url)
  space:script(("local function input() return neap.from(neap.file('in.jsonl', { name = 'in' })) end; "
    .. "local function redis(options) return neap.redis(%q, options) end; %s"):format(url or self.url, body))
end

return Redis
