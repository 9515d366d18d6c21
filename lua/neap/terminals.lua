-- The sources and sinks in the graph, and their names, under which their positions are stored.
local C = require "neap.c"
local endpoint = require "neap.endpoint"
local ffi = require "ffi"
local graph = require "neap.graph"
local mistake = require "neap.mistake"

local terminals = {}

---@type table<string, { connector: neap.Connector, node: neap.Node }>
local by_name = {}
---@type table<neap.Connector, neap.Node>
local by_connector = {}

---Names are stored and shown, so they leave out the parts of a URL that can hold a credential.
---@param url string
---@param hides_path boolean a webhook's path is often its only key
---@return string
local function public_part(url, hides_path)
  local scheme, host, path = url:match "^(.-://)([^/?#]*)([^?#]*)"
  if not scheme then return "" end
  local origin = scheme .. host:match "[^@]*$"
  if hides_path and #path > 1 then return origin .. "#" .. require("neap.lib.hash").sha256(path):sub(1, 8) end
  local shown = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]
  C.secret_redact(shown, url, #url)
  local keeps_path = path == "" or ffi.string(shown.data, shown.length):find(path, 1, true)
  return origin .. (keeps_path and path or "")
end

---A URL may hold a password, and may change while the outbox stays. An outbox's values fit only its own statement.
---@param kind string
---@param given table<string, any>
---@return string
local function sql_name(kind, given)
  local target = given.table or ("statement-" .. require("neap.lib.hash").crc32(given.statement or ""))
  return ("%s:%s%s"):format(kind, given.path and given.path .. ":" or "", target)
end

---@param connector neap.Connector
---@param role "source"|"sink"
---@return string
local function default_name(connector, role)
  local class, given = connector.class, connector.given
  if class.sink and class.sink.statement then return sql_name(class.kind, given) end
  local target = given[class.argument or ""]
  if class.kind ~= "list" and type(target) == "table" then target = table.concat(target, ",") end
  if type(target) == "function" then target = given.dir end
  if class.argument == "url" then target = public_part(target, class.kind == "http" and role == "sink") end
  if class.kind == "redis" then
    if given.stream then return ("redis:%s#%s"):format(target, given.stream) end
    return graph.numbered(("redis:%s#%s"):format(target, given.command or "set"))
  end
  if class.kind == "stdin" then return class.kind end
  if type(target) ~= "string" then return graph.numbered(class.kind) end
  local name = class.kind .. ":" .. target
  return type(given[class.argument]) == "function" and graph.numbered(name) or name
end

---Two calls such as neap.stdout() with the same options mean one connector.
---@param connector neap.Connector
---@return neap.Node?
local function twin_of(connector)
  if connector.class.argument then return nil end
  for other, node in pairs(by_connector) do
    local same = other.class == connector.class
    for name, item in pairs(other.given) do same = same and connector.given[name] == item end
    for name, item in pairs(connector.given) do same = same and other.given[name] == item end
    if same and not connector.given.name then return node end
  end
  return nil
end

---@param connector neap.Connector
---@param name string
---@param role string
local function refuse_second(connector, name, role)
  local first = by_name[name]
  local remedy = "give one of them another `name`"
  if not connector.given.name and first.node.kind ~= role then
    remedy = "a pipeline cannot write to its own input"
  elseif not connector.given.name then
    remedy = "keep one in a variable, and use it in both places; if they differ, give one a `name`"
  end
  mistake.raise_at(connector.place, ('two connectors are named "%s" (the other is at %s); %s')
    :format(name, mistake.describe(first.connector.place), remedy))
end

---The connector's node, made when it is first used.
---@param connector any
---@param role "source"|"sink"
---@return neap.Node
function terminals.node_for(connector, role)
  if not endpoint.is_connector(connector) then
    local call = role == "source" and "neap.from" or ":to"
    error(('%s takes a connector, such as neap.file "events.jsonl" or neap.%s()')
      :format(call, role == "source" and "stdin" or "stdout"), 0)
  end
  local known = by_connector[connector] or twin_of(connector)
  if known and known.kind == role then return known end
  local resolved = endpoint.resolve(connector, role)
  resolved.name = resolved.name or default_name(connector, role)
  if by_name[resolved.name] then refuse_second(connector, resolved.name, role) end
  local node = graph.add(role, resolved.name)
  node.endpoint = resolved
  by_name[resolved.name], by_connector[connector] = { connector = connector, node = node }, node
  table.insert(role == "source" and graph.sources or graph.sinks, node)
  return node
end

return terminals
