-- Connectors as scripts name them, checked against the options that the C side declares.
local C = require "neap.c"
local credentials = require "neap.credentials"
local graph = require "neap.graph"
local mistake = require "neap.mistake"
local options = require "neap.options"
local value = require "neap.value"

local endpoint = {}

---@class neap.ConnectorKind as server/engine/plan.c describes it
---@field kind string
---@field argument string? the option that the constructor takes first
---@field source table<string, string>? each option's kinds, if it can be a source
---@field sink table<string, string>?
---@field runs_functions boolean in VMs of its own
---@field is_step boolean
---@field client table<string, string>?
---@field has_envelopes boolean these five are as in connectors/connector.h
---@field has_times boolean
---@field has_eids boolean
---@field wants_envelopes boolean
---@field needs_keys boolean

---@class neap.Connector what a constructor such as neap.file returns
---@field class neap.ConnectorKind
---@field given table<string, any> nested options have dotted names
---@field place neap.Place
---@field is_terminal boolean it serves as a source or sink
---@field target any false until it serves as a client

---@class neap.Endpoint a connector in its role
---@field kind string
---@field class neap.ConnectorKind
---@field name string
---@field place string
---@field format string
---@field options { name: string, type: string, value: any }[] for the C side
---@field type table? a record type
---@field target function? computes where each event goes
---@field functions table<string, function> the options that are, by name
---@field own_functions table<string, function> the same, for a connector that runs them itself
---@field default string? where it goes if that gives nil
---@field key string? of all a sink's events
---@field values table? that a list source holds in Lua
---@field columns string[]?
---@field idle number?
---@field awaits table<integer, boolean>? the sources, from 0, that are read to their end first
---@field table string? one whose rows a dead letter of this source could overwrite

---@type neap.Connector[] those that the top level has made, and that could be clients
endpoint.clients = {}

local Connector = {}

---@param connector neap.Connector
---@param name any
---@return function
function Connector.__index(connector, name)
  local kind = connector.class.kind
  if not connector.class.client then
    error(("a connector has no `%s`; start with neap.from(connector), or pass it to :to"):format(name), 0)
  end
  local methods = require("neap.clients." .. kind)
  return methods[name] or error(("neap.%s has no method `%s`; %s, or pass it to neap.from or :to")
    :format(kind, name, options.suggest(name, methods):gsub("%?$", "")), 0)
end

local COMMON_TO_CLIENTS = { timeout = "duration", retries = "count", connections = "count" }
local COMMON = { name = "text", format = "text", type = "any" }
local COMMON_TO_SOURCES = { idle = "duration" }
local FORMATS = { jsonl = true, json = true, csv = true, tsv = true, lines = true, bytes = true }

---@param spec table<string, string>
---@param group string
---@return boolean
local function is_group(spec, group)
  for name in pairs(spec) do
    if name:sub(1, #group + 1) == group .. "." then return true end
  end
  return false
end

---@param class neap.ConnectorKind
---@return string
local function call_of(class)
  return (class.is_step and ":" or "neap.") .. class.kind
end

---@param class neap.ConnectorKind
---@param given any
---@return table<string, any>
local function flatten(class, given)
  local flat, owner = {}, call_of(class)
  for name, item in value.pairs(given == nil and {} or options.read(given, "table", "the options of " .. owner)) do
    local is_nested = type(name) == "string" and not (type(item) == "function" and class.sink and class.sink[name])
      and (is_group(class.source or {}, name) or is_group(class.sink or {}, name) or is_group(class.client or {}, name))
    if is_nested then
      for inner, inner_item in value.pairs((options.read(item, "table", ("`%s` of %s"):format(name, owner)))) do
        flat[name .. "." .. tostring(inner)] = inner_item
      end
    else
      flat[name] = item
    end
  end
  return flat
end

---@param class neap.ConnectorKind
---@return fun(...: any): neap.Connector
function endpoint.constructor(class)
  for name, kinds in pairs(class.client and COMMON_TO_CLIENTS or {}) do class.client[name] = kinds end
  return function(first, second)
    if not class.client then graph.require_loading("neap." .. class.kind) end
    if not class.argument then first, second = nil, first end
    local given = flatten(class, second)
    if class.argument then
      if first == nil then error(("neap.%s needs its `%s` first"):format(class.kind, class.argument), 0) end
      given[class.argument] = first
    end
    if not graph.closed then credentials.note(given) end
    local made = { class = class, given = given, place = graph.here(), is_terminal = false, target = false }
    if class.client and not graph.closed then table.insert(endpoint.clients, made) end
    return setmetatable(made, Connector)
  end
end

---@param v any
---@return boolean
function endpoint.is_connector(v)
  return getmetatable(v) == Connector
end

---@alias neap.Role "source"|"sink"|"client"

---@param connector neap.Connector
---@param role neap.Role
---@param name any
local function refuse_option(connector, role, name)
  local class, known = connector.class, { name = true, format = true, type = true, idle = role == "source" or nil }
  for _, other in ipairs { "source", "sink", "client" } do
    if class[other] and class[other][name] then
      error(("`%s` is an option of neap.%s as a %s, but here it is a %s"):format(name, class.kind, other, role), 0)
    end
  end
  for option in pairs(class[role]) do
    known[tostring(name):find "%." and option or option:match "[^.]*"] = true
  end
  known[class.argument or ""] = nil
  error(("%s has no option %s; %s"):format(call_of(class), options.describe(name), options.suggest(name, known)), 0)
end

---@param made neap.Endpoint
---@param name string
---@param kind string
---@param item any
local function add_option(made, name, kind, item)
  local function add(entry) table.insert(made.options, { name = name, type = kind, value = entry }) end
  if kind == "text_list" then
    for _, text in ipairs(item) do add(text) end
  elseif kind == "function" and made.class.runs_functions then
    made.own_functions[name] = item
    add(0)
  elseif kind == "function" then
    made.functions[name] = item
    if name == made.class.argument then made.target = item end
    add(0)
  elseif kind == "table" then
    if not value.is_array(item) and value.next(item) ~= nil then error(("`%s` must be a list"):format(name), 0) end
    local stray = options.stray_key(item)
    if stray then
      error(("`%s` must be a list with no nil in it, but has the key %s"):format(name, options.describe(stray)), 0)
    end
    made.values = value.copy(item)
    add(#item)
  else
    add(item)
  end
end

---With a format that needs decoding, a list's strings are the lines of the input.
---@param made neap.Endpoint
local function decode_listed_text(made)
  if not made.values or made.format == "auto" or made.format == "lines" or made.format == "bytes" then return end
  for _, item in ipairs(made.values) do
    if type(item) ~= "string" then return end
  end
  add_option(made, "text", "text", table.concat(made.values, "\n"))
  made.values = nil
end

---@param made neap.Endpoint
---@param role neap.Role
---@param given table<string, any>
local function apply_type(made, role, given)
  local record = require "neap.record"
  if not record.is_type(given.type) then error("`type` must be made by neap.record", 0) end
  made.type = given.type
  if role == "sink" and not (made.columns or made.type.to_json or made.type.to_bytes) then
    made.columns = record.field_names(made.type)
  end
  -- Bytes that the type reads itself must not be taken for JSON.
  local by_extension = type(given.path) == "string" and C.format_of_path(given.path) ~= C.FORMAT_AUTO
  if role == "source" and made.type.from_bytes and made.format == "auto" and not by_extension then
    made.format = "lines"
  end
end

---@param connector neap.Connector
---@return table<string, any> its options, less those that only its source or sink has
local function given_to_client(connector)
  if not connector.is_terminal then return connector.given end
  local given, known = {}, assert(connector.class.client)
  for name, item in pairs(connector.given) do
    if name == "name" or known[name] or known[name:match "^[^.]*%.?" .. "*"] then given[name] = item end
  end
  return given
end

---@param connector neap.Connector
---@param role neap.Role
---@return neap.Endpoint
local function resolve(connector, role)
  local class, given = connector.class, role == "client" and given_to_client(connector) or connector.given
  if not class[role] then error(("neap.%s cannot be a %s"):format(class.kind, role), 0) end
  local made = {
    kind = class.kind, name = given.name, place = mistake.describe(connector.place), format = given.format or "auto",
    class = class, default = given.default, options = {}, functions = {}, own_functions = {},
    columns = role == "sink" and given.columns or nil,
  }
  for name, item in pairs(given) do
    local common = COMMON[name] or role == "source" and COMMON_TO_SOURCES[name]
    local of_any_member = type(name) == "string" and class[role][name:match "^[^.]*%.?" .. "*"]
    if of_any_member and (type(item) == "number" or type(item) == "boolean") then item = tostring(item) end
    local kinds = common or class[role][name] or of_any_member or refuse_option(connector, role, name)
    local read, kind = options.read(item, kinds --[[@as string]], ("`%s` of %s"):format(name, call_of(class)))
    if name == "idle" then made.idle = read end
    if not common then add_option(made, name, kind, read) end
  end
  if given.format and not FORMATS[given.format] then
    error(('there is no format "%s"; %s'):format(given.format, options.suggest(given.format, FORMATS)), 0)
  end
  if class.needs_keys and not made.functions.key then made.key = given.key or given.stream end
  if given.type ~= nil then apply_type(made, role, given) end
  if class.runs_functions and role == "sink" and made.format == "auto" then made.format = "values" end
  decode_listed_text(made)
  return made
end

---Checks a connector for a role. Mistakes are reported at the line that made the connector.
---@param connector neap.Connector
---@param role neap.Role
---@return neap.Endpoint
function endpoint.resolve(connector, role)
  connector.is_terminal = connector.is_terminal or role ~= "client"
  local ok, made = pcall(resolve, connector, role)
  if not ok then mistake.raise_at(connector.place, made --[[@as string]]) end
  return made
end

return endpoint
