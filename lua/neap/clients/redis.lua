-- The methods of neap.redis as a client. connectors/redis/client.c is the other side.
local calls = require "neap.calls"
local lazy = require "neap.lazy"
local options = require "neap.options"

local methods = {}

-- Calls share their connections, so none may change one, or keep it to itself.
---@type table<string, string>
local REFUSALS = {}
for reason, names in pairs {
  ["EVAL runs several commands as one"] = "MULTI EXEC DISCARD WATCH UNWATCH",
  ["the URL gives the login and the database"] = "AUTH HELLO SELECT",
  ["to wait for data, read a stream with neap.from"] = "BLPOP BRPOP BRPOPLPUSH BLMOVE BLMPOP BZPOPMIN BZPOPMAX BZMPOP "
    .. "SUBSCRIBE PSUBSCRIBE SSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE SUNSUBSCRIBE MONITOR",
  ["it is about one connection"] = "CLIENT QUIT RESET READONLY READWRITE ASKING WAIT WAITAOF SYNC PSYNC REPLCONF",
} do
  for name in names:gmatch "%S+" do REFUSALS[name] = reason end
end

---@type table<string, integer> where the options start among their arguments
local STREAM_READS = { XREAD = 2, XREADGROUP = 5 }

---@param words any[]
---@param first integer
---@return boolean
local function blocks(words, first)
  for i = first, #words do
    local word = tostring(words[i]):upper()
    if word == "BLOCK" or word == "STREAMS" then return word == "BLOCK" end
  end
  return false
end

local NO_TERMS = {}

---Sends one command, and gives its reply. A table goes as JSON.
---@param self neap.Connector
---@param ... any the command's name and its arguments
---@return any
function methods.call(self, ...)
  local words, count = { ... }, select("#", ...)
  if type(words[1]) ~= "string" then
    error('call takes the name of a command first, as in redis:call("GET", key), not ' .. options.describe(words[1]), 0)
  end
  local name = words[1]:upper()
  for i = 2, count do
    if rawequal(words[i], nil) or rawequal(words[i], lazy.null) then
      error(("argument %d of %s is nil"):format(i - 1, name), 0)
    end
  end
  local refusal = REFUSALS[name] or STREAM_READS[name] and blocks(words, STREAM_READS[name]) and "leave out BLOCK"
  if refusal then error(("%s cannot be called, since calls share their connections; %s"):format(name, refusal), 0) end
  return calls.make_with(self, NO_TERMS, words, count)
end

return methods
