-- Compiles the function that makes a checked instance of a record from a table. Each type gets code of its own, and
-- so traces of its own. A small one is written out field by field, so that the JIT sees constant keys.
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

-- In straight code, each field that may be absent doubles the number of traces, and many fields pass the JIT's limits
-- on one trace. Past these counts, like fields share a loop, where traces meet again.
local MOST_STRAIGHT_FIELDS, MOST_STRAIGHT_CHOICES = 20, 6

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
  return value.is_array(v) or type(v) == "table" and not value.is_decoded(v) and value.next(v) == nil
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
---@param path string an expression
---@param from_text boolean
function Writer:scalar(kind, path, from_text)
  local checks = from_text and cells.CHECKS or scalars.CHECKS
  local check = kind.scalar == "time" and "read_time" or self:refer(checks[kind.scalar])
  self:line("local held, hint = %s(v, field)", check)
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
---@param path string
---@param depth integer
function Writer:list(kind, path, depth)
  local item = kind.item --[[@as neap.Kind]]
  self:line("if not is_list(v) then return nil, %s, mismatch(%s, v) end", path, self:refer(kind))
  self:line "local items, list = v, value.array()"
  self:line("for i%d = 1, #items do", depth)
  self:line("local v = items[i%d]", depth)
  local nullable = item.optional or item.scalar == "any"
  self:line(nullable and "if rawequal(v, nil) or rawequal(v, null) then v = null else" or "do")
  self:check(item, ('%s .. "[" .. i%d .. "]"'):format(path, depth), depth + 1)
  self:line "end"
  self:line("list[i%d] = v", depth)
  self:line "end"
  self:line "v = list"
end

---Writes the code that replaces `v`, which is not absent, with what the field holds.
---@param kind neap.Kind
---@param path string
---@param depth integer 0 for the field itself
function Writer:check(kind, path, depth)
  local from_text = self.mode == "cells" and depth == 0
  if kind.scalar then return self:scalar(kind, path, from_text) end
  if from_text then
    self:line "local decoded, hint = cells.decoded(v)"
    self:line("if hint then return nil, %s, mismatch(%s, v, hint) end", path, self:refer(kind))
    self:line "v = decoded"
  end
  if kind.record then return self:record(kind.record, path) end
  self:list(kind, path, depth)
end

---@param field neap.Field
---@return string statement what happens when it is absent
local function when_absent(field)
  if type(field.default) == "table" then return "v = value.copy(field.default)" end
  if field.default ~= nil then return "v = field.default" end
  return field.kind.optional and "v = nil" or 'return nil, "." .. name, complaints.absence(field, input, is_row)'
end

---Writes the code for fields that differ only in their names and options.
---@param group neap.Field[]
function Writer:fields(group)
  local first = group[1]
  if #group == 1 then
    self:line("do local field, name = %s, %q", self:refer(first), first.name)
  else
    self:line("for i = 1, %d do local field = %s[i] local name = field.name", #group, self:refer(group))
  end
  self:line "local v = input[name]"
  if self.mode == "cells" then
    self:line "if rawequal(v, nil) then matched = matched or match(input) v = matched[positions[name]] end"
    local stays_text = first.kind.scalar == "string" or first.kind.scalar == "any"
    self:line("v = cells.%s(v, field)", stays_text and "verbatim" or "trimmed")
  end
  self:line("if rawequal(v, nil) or rawequal(v, null) then %s else", when_absent(first))
  self:check(first.kind, '"." .. name', 0)
  self:line "end"
  self:line "out[name] = v end"
end

---@param fields neap.Field[]
---@return neap.Field[][]
local function grouped(fields)
  local choices = 0
  for _, field in ipairs(fields) do
    if field.kind.optional or field.default ~= nil or field.kind.scalar == "boolean" then choices = choices + 1 end
  end
  local is_small = #fields <= MOST_STRAIGHT_FIELDS and choices <= MOST_STRAIGHT_CHOICES
  local groups, by_likeness = {}, {}
  for _, field in ipairs(fields) do
    local likeness = not is_small and field.kind.scalar and field.kind.scalar .. when_absent(field) or field
    if not by_likeness[likeness] then
      by_likeness[likeness] = {}
      groups[#groups + 1] = by_likeness[likeness]
    end
    table.insert(by_likeness[likeness], field)
  end
  return groups
end

---@param schema neap.Schema
function Writer:opening(schema)
  local mode = self.mode
  self:line("local is_row = %s", mode == "cells")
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
  for _, group in ipairs(grouped(schema.fields)) do writer:fields(group) end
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
