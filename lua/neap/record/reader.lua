-- Compiles the function that makes a checked instance of a record from a table. It is written out field by field,
-- so that the JIT sees constant keys and each type has traces of its own.
local cells = require "neap.record.cells"
local complaints = require "neap.record.complaints"
local scalars = require "neap.record.scalars"
local times = require "neap.record.times"
local value = require "neap.value"

local reader = {}

---Where the table comes from: a source's values or its rows of text, a stream's end, or `Type{...}`.
---@alias neap.ReadMode "source"|"cells"|"sink"|"build"

---Gives an instance, or nil, the path to what is wrong (such as ".lines[2].qty") and a complaint.
---@alias neap.Reader fun(input: any): table?, string, string

-- `given` holds everything that differs by field, which keeps a wide record within Lua's limit on upvalues.
local HEAD = [[
local schema, given, value, complaints, cells, times, is_list = ...
local Type, positions, null, mismatch = schema.type, schema.positions, value.null, complaints.mismatch
local getmetatable, rawequal, setmetatable, type = getmetatable, rawequal, setmetatable, type
local as_object = { record = schema }
return function(input)]]

---@param v any
---@return boolean
local function is_list(v)
  -- A script writes an empty list as `{}`.
  return value.is_array(v) or type(v) == "table" and not value.is_decoded(v) and next(v) == nil
end

---@class neap.Writer
---@field mode neap.ReadMode
---@field lines string[]
---@field given any[]
local Writer = {}
Writer.__index = Writer

---@param template string
---@param ... any
function Writer:line(template, ...)
  self.lines[#self.lines + 1] = template:format(...)
end

---@param v any
---@return string expression that gives the value in the generated code
function Writer:refer(v)
  self.given[#self.given + 1] = v
  return ("given[%d]"):format(#self.given)
end

---@param kind neap.Kind
---@param field neap.Field
---@param path string an expression
---@param from_text boolean
function Writer:scalar(kind, field, path, from_text)
  local checks = from_text and cells.CHECKS or scalars.CHECKS
  local check = kind.scalar == "time" and "read_time" or self:refer(checks[kind.scalar])
  self:line("local held, hint = %s(v, %s)", check, self:refer(field))
  self:line("if rawequal(held, nil) then return nil, %s, mismatch(%s, v, hint) end", path, self:refer(kind))
  self:line "v = held"
end

---@param schema neap.Schema
---@param path string
function Writer:record(schema, path)
  local mode = self.mode == "cells" and "source" or self.mode
  -- Looked up at each call, because a type that holds itself has no reader yet.
  if schema.readers[mode] == nil then reader.compile(schema, mode) end
  self:line("local held, inner, complaint = %s.%s(v)", self:refer(schema.readers), mode)
  self:line("if not held then return nil, %s .. inner, complaint end", path)
  self:line "v = held"
end

---@param kind neap.Kind
---@param field neap.Field
---@param path string
---@param depth integer
function Writer:list(kind, field, path, depth)
  local item = kind.item --[[@as neap.Kind]]
  self:line("if not is_list(v) then return nil, %s, mismatch(%s, v) end", path, self:refer(kind))
  self:line "local items, list = v, value.array()"
  self:line("for i%d = 1, #items do", depth)
  self:line("local v = items[i%d]", depth)
  local nullable = item.optional or item.scalar == "any"
  self:line(nullable and "if rawequal(v, nil) or rawequal(v, null) then v = null else" or "do")
  self:check(item, field, ('%s .. "[" .. i%d .. "]"'):format(path, depth), depth + 1)
  self:line "end"
  self:line("list[i%d] = v", depth)
  self:line "end"
  self:line "v = list"
end

---Writes the code that replaces `v`, which is not absent, with what the field holds.
---@param kind neap.Kind
---@param field neap.Field
---@param path string
---@param depth integer 0 for the field itself
function Writer:check(kind, field, path, depth)
  local from_text = self.mode == "cells" and depth == 0
  if kind.scalar then return self:scalar(kind, field, path, from_text) end
  if from_text then
    self:line "local decoded, hint = cells.decoded(v)"
    self:line("if hint then return nil, %s, mismatch(%s, v, hint) end", path, self:refer(kind))
    self:line "v = decoded"
  end
  if kind.record then return self:record(kind.record, path) end
  self:list(kind, field, path, depth)
end

---@param field neap.Field
---@param position integer
function Writer:field(field, position)
  local kind, path = field.kind, ("%q"):format("." .. field.name)
  self:line("do local v = input[%q]", field.name)
  if self.mode == "cells" then
    self:line("if rawequal(v, nil) then matched = matched or match(input) v = matched[%d] end", position)
    local stays_text = kind.scalar == "string" or kind.scalar == "any"
    self:line("v = cells.%s(v, %s)", stays_text and "verbatim" or "trimmed", self:refer(field))
  end
  self:line "if rawequal(v, nil) or rawequal(v, null) then"
  if field.default ~= nil then
    self:line(type(field.default) == "table" and "v = value.copy(%s)" or "v = %s", self:refer(field.default))
  elseif kind.optional then
    self:line "v = nil"
  else
    self:line("return nil, %s, complaints.absence(%s, input, %s)", path, self:refer(field), self.mode == "cells")
  end
  self:line "else"
  self:check(kind, field, path, 0)
  self:line "end"
  self:line("out[%q] = v end", field.name)
end

---@param schema neap.Schema
function Writer:opening(schema)
  local mode = self.mode
  self:line('if type(input) ~= "table" %s then return nil, "", mismatch(as_object, input) end',
    mode == "cells" and "" or "or value.is_array(input)")
  if mode == "build" then
    self:line "for name in value.pairs(input) do"
    self:line 'if not positions[name] then return nil, "", complaints.stranger(schema, name) end'
    self:line "end"
  elseif mode == "cells" then
    self:line("local match, matched = %s, nil", self:refer(cells.matcher(schema)))
  end
  self:line("local read_time = getmetatable(input) == Type and times.from_instance or times.%s",
    (mode == "build" or mode == "sink") and "from_script" or "from_source")
  -- A constructor with constant values compiles to the copy of a template, which never has to grow.
  self:line "local out = {"
  for _, field in ipairs(schema.fields) do self:line("[%q] = false,", field.name) end
  self:line "}"
end

---@param schema neap.Schema
---@param mode neap.ReadMode
---@return neap.Reader
function reader.compile(schema, mode)
  local compiled = schema.readers[mode]
  if compiled then return compiled end
  schema.readers[mode] = false
  local writer = setmetatable({ mode = mode, lines = { HEAD }, given = {} }, Writer)
  writer:opening(schema)
  for position, field in ipairs(schema.fields) do writer:field(field, position) end
  writer:line "setmetatable(out, Type) return out end"
  local chunk = assert(loadstring(table.concat(writer.lines, "\n"), "=neap.record.generated"))
  local read = chunk(schema, writer.given, value, complaints, cells, times, is_list)
  schema.readers[mode] = read
  return read
end

local RAISING = [[
local read, refuse, name = ...
return function(input)
  local instance, path, complaint = read(input)
  if not instance then refuse(name, path, complaint) end
  return instance
end]]

---@param name string
---@param path string
---@param complaint string
local function refuse(name, path, complaint)
  error(path == "" and name .. " " .. complaint or ("`%s` of %s %s"):format(path:sub(2), name, complaint), 0)
end

---A reader that raises instead. It too has a prototype of its own, or all types would share its traces.
---@param schema neap.Schema
---@param mode neap.ReadMode
---@return fun(input: any): table
function reader.raising(schema, mode)
  return assert(loadstring(RAISING, "=neap.record.generated"))(reader.compile(schema, mode), refuse, schema.name)
end

return reader
