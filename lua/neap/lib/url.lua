-- neap.url: percent escapes, the parts of a URL, and query strings.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local scratch = require "neap.lib.scratch"
local value = require "neap.value"

local url = {}

local parts = ffi.new "url_parts" ---@type any

---@param text string
---@return string
local function escape(text)
  C.armor_percent(scratch.buffer(), text, #text)
  return scratch.take()
end

---@param text string
---@param plus_is_space boolean
---@return string
local function unescape(text, plus_is_space)
  C.unarmor_percent(scratch.buffer(), text, #text, plus_is_space)
  return scratch.take()
end

---@param text string
---@return string
function url.encode(text)
  return escape(arguments.text(text, "neap.url.encode", "text"))
end

---@param text string
---@return string
function url.decode(text)
  return unescape(arguments.text(text, "neap.url.decode", "text"), false)
end

---@param text string
---@param start ffi.cdata* the address of `text`
---@param part any
---@return string?
local function cut(text, start, part)
  if part.start == nil then return nil end
  local before = tonumber(part.start - start)
  return text:sub(before + 1, before + tonumber(part.length))
end

---@param text string
---@return table? parts
---@return string? problem
function url.parse(text)
  text = arguments.text(text, "neap.url.parse", "text")
  if not C.url_split(text, #text, parts, scratch.err) then return nil, "not a URL: " .. scratch.message() end
  local start = ffi.cast("const char *", text)
  local scheme, host = cut(text, start, parts.scheme), cut(text, start, parts.host)
  return {
    scheme = scheme and scheme:lower(),
    user = cut(text, start, parts.user),
    password = cut(text, start, parts.password),
    host = host and host:lower(),
    port = parts.port >= 0 and parts.port or nil,
    path = cut(text, start, parts.path),
    query = cut(text, start, parts.query),
    fragment = cut(text, start, parts.fragment),
  }
end

---@param fields table<string, string|string[]>
---@param field string
local function add_field(fields, field)
  local equals = field:find("=", 1, true) or #field + 1
  local name, text = unescape(field:sub(1, equals - 1), true), unescape(field:sub(equals + 1), true)
  local earlier = fields[name]
  if type(earlier) == "table" then
    earlier[#earlier + 1] = text
  else
    fields[name] = earlier and value.array { earlier, text } or text
  end
end

---@param text string
---@return table<string, string|string[]>
function url.parse_query(text)
  text = arguments.text(text, "neap.url.parse_query", "text")
  local fields, at = {}, text:sub(1, 1) == "?" and 2 or 1
  while at <= #text do
    local stop = text:find("&", at, true) or #text + 1
    if stop > at then add_field(fields, text:sub(at, stop - 1)) end
    at = stop + 1
  end
  return fields
end

---@param out string[]
---@param name string
---@param item any
local function write_field(out, name, item)
  if item == nil or item == value.null then return end
  local text = type(item) == "boolean" and tostring(item) or arguments.text(item, "neap.url.build_query", name)
  out[#out + 1] = escape(name) .. "=" .. escape(text)
end

---@param fields table
---@return string
function url.build_query(fields)
  local owner = "neap.url.build_query"
  local names, members, out = {}, {}, {}
  for key, member in value.pairs(arguments.table(fields, owner, "fields")) do
    local name = arguments.text(key, owner, "a name in fields")
    names[#names + 1], members[name] = name, member
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local member = members[name]
    if type(member) == "table" and (value.is_array(member) or value.next(member) == nil) then
      for i = 1, #member do write_field(out, name, member[i]) end
    else
      write_field(out, name, member)
    end
  end
  return table.concat(out, "&")
end

return url
