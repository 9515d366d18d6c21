-- The key, headers, value and parameters that a sink's own functions give an event.
local C = require "neap.c"
local exact = require "neap.exact"
local ffi = require "ffi"
local keys = require "neap.state.keys"
local lazy = require "neap.lazy"
local options = require "neap.options"
local value = require "neap.value"

local wrapping = {}

local packed = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]
local field = ffi.new "header_field" --[[@as any]]

---@param key any
---@return string? text nil if the event is to have none
function wrapping.key(key)
  if rawequal(key, nil) or rawequal(key, lazy.null) then return nil end
  return keys.text(key)
end

---@param has_function boolean
function wrapping.refuse_keyless(has_function)
  error(has_function and "`key` returned nil" or "the event has no key; give the sink a `key`, or use :key_by", 0)
end

---@param item any
---@return any
function wrapping.value(item)
  if rawequal(item, nil) then error("`value` returned nil; neap.tombstone would delete the key", 0) end
  return item
end

---@param list any it may have nils in it
---@return any[]
function wrapping.params(list)
  local count = type(list) == "table" and table.maxn(list)
  if not count or count == 0 and value.next(list) ~= nil then
    error("`params` must return a list of values, not " .. (count and "an object" or options.describe(list)), 0)
  end
  local filled = value.array()
  for i = 1, count do filled[i] = rawequal(list[i], nil) and lazy.null or list[i] end
  return filled
end

---@param name any
---@param item any
local function add_header(name, item)
  if type(name) ~= "string" then error("a header's name must be a string, not " .. options.describe(name), 0) end
  local text
  if type(item) == "number" or exact.is(item) then
    text = exact.to_text(item)
  elseif type(item) == "string" or type(item) == "boolean" then
    text = tostring(item)
  elseif not (rawequal(item, nil) or rawequal(item, lazy.null)) then
    error(('the header "%s" must be a string or a number, not %s'):format(name, options.describe(item)), 0)
  end
  field.name, field.name_length, field.value, field.value_length = name, #name, text, text and #text or 0
  C.headers_add(packed, field)
  -- The field's pointer alone would not keep the text alive.
  return text
end

---@param headers any a table by name, which is written in the order of the names, or a list of pairs
---@return any buffer valid until the next call
function wrapping.headers(headers)
  packed.length = 0
  if rawequal(headers, nil) then return packed end
  if type(headers) ~= "table" then error("`headers` must return a table, not " .. options.describe(headers), 0) end
  if #headers > 0 then
    for i = 1, #headers do
      local pair = headers[i]
      if type(pair) ~= "table" then error("each header in a list must be { name, value }", 0) end
      add_header(pair[1], pair[2])
    end
    return packed
  end
  local names, count = {}, 0
  for name in value.pairs(headers) do
    if type(name) ~= "string" then add_header(name) end
    local at = count
    while at > 0 and names[at] > name do names[at + 1], at = names[at], at - 1 end
    names[at + 1], count = name, count + 1
  end
  for i = 1, count do add_header(names[i], headers[names[i]]) end
  return packed
end

---Stands in for a `headers` function. It gives the members of a table of `headers` that are functions,
---and so never the headers that the event came with.
---@param functions table<string, function> a sink's
---@param call fun(f: function, count: integer): function
---@return fun(item: any): table?
function wrapping.from_members(functions, call)
  local names, makers = {}, {}
  for option, f in pairs(functions) do
    local name = option:match "^headers%.(.*)"
    if name then names[#names + 1], makers[#names + 1] = name, call(f, 1) end
  end
  return function(item)
    if #names == 0 then return nil end
    local headers = {}
    for i = 1, #names do headers[names[i]] = makers[i](item) end
    return headers
  end
end

local redacted = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]

---@param headers any buffer
function wrapping.refuse_secrets(headers)
  if headers.length == 0 then return end
  redacted.length = 0
  C.secret_redact(redacted, headers.data, headers.length)
  if ffi.string(redacted.data, redacted.length) == ffi.string(headers.data, headers.length) then return end
  error("a computed header holds a secret, which would be stored with the event; give that one as text, "
    .. "in a table of `headers` whose other members are functions", 0)
end

return wrapping
