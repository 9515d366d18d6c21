-- Checks a connector's options for its role as a client, and gives the C side's target for them.
local C = require "neap.c"
local endpoint = require "neap.endpoint"
local ffi = require "ffi"
local graph = require "neap.graph"
local mistake = require "neap.mistake"

local MOST_REMEMBERED = 256

local problem = ffi.new "error" --[[@as any]]

-- A function that calls a constructor makes a new connector for each event.
local remembered, remembered_count = {}, 0

---Of a URL, only the host and port are shown: any other part may be a credential.
---@param connector neap.Connector
---@return string
local function name_of(connector)
  local class, given = connector.class, connector.given
  local where = given[class.argument]
  if class.argument == "url" then
    -- After a later "@", what looks like the host may be the start of a password.
    local authority, rest = where:match "^[%w+]+://([^/?#]*)(.*)"
    where = authority and not rest:find "@" and authority:match "[^@]+$"
  end
  return given.name or where and class.kind .. ":" .. where or class.kind
end

---@param connector neap.Connector
---@return any
local function make(connector)
  local checked = endpoint.resolve(connector, "client")
  local target = ffi.gc(C.target_new(checked.kind, name_of(connector)), C.target_release)
  -- A relative path means another file once the script is loaded from elsewhere.
  table.insert(checked.options, { name = "directory", type = "text", value = graph.directory or "" })
  for _, option in ipairs(checked.options) do
    local item = option.value
    local text = type(item) == "string" and item or nil
    C.target_add(target, option.name, option.type, text, text and #text or 0, item == true and 1 or tonumber(item) or 0)
  end
  if C.target_check(target, problem) then return target end
  mistake.raise_at(connector.place, ("neap.%s: %s"):format(checked.kind, ffi.string(problem.message)))
end

---@param connector neap.Connector
---@return string? nil if an option is no plain value
local function fingerprint_of(connector)
  local parts = {}
  for name, item in pairs(connector.given) do
    local kind = type(item)
    if kind ~= "string" and kind ~= "number" and kind ~= "boolean" then return nil end
    local text = tostring(item)
    parts[#parts + 1] = ("%s %s %d %s"):format(tostring(name), kind, #text, text)
  end
  table.sort(parts)
  return connector.class.kind .. " " .. table.concat(parts)
end

---@param connector neap.Connector
---@return any
return function(connector)
  if not endpoint.is_connector(connector) then error("call a client's method with a colon, as in api:get(...)", 0) end
  if connector.target then return connector.target end
  local fingerprint = fingerprint_of(connector)
  connector.target = remembered[fingerprint] or make(connector)
  if fingerprint and not remembered[fingerprint] then
    if remembered_count == MOST_REMEMBERED then remembered, remembered_count = {}, 0 end
    remembered[fingerprint], remembered_count = connector.target, remembered_count + 1
  end
  return connector.target
end
