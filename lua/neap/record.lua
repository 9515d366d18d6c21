-- Typed records: neap.record, and what sources and sinks use of it.
local definition = require "neap.record.definition"
local reader = require "neap.record.reader"
local types = require "neap.record.types"
local value = require "neap.value"

local schemas = types.schemas

local record = {}

---How a type itself behaves: calling it builds an instance, and what is assigned to it is a method.
---@param schema neap.Schema
---@return table metatable
local function behaviour_of(schema)
  local build
  return {
    __call = function(_, fields)
      build = build or reader.raising(schema, "build")
      return (build(fields))
    end,
    __newindex = function(record_type, name, method)
      if schema.positions[name] then
        error(("%s has a field `%s`, so a method cannot have that name"):format(schema.name, name), 0)
      end
      rawset(record_type, name, method)
    end,
    __tostring = function() return "record " .. schema.name end,
  }
end

---@param name any
---@param fields any
---@return table type also the metatable of its instances
function record.define(name, fields)
  local schema = definition.read(name, fields)
  local record_type, times = schema.type, {}
  for _, field in ipairs(schema.fields) do times[field.name] = types.innermost(field.kind).scalar == "time" or nil end
  -- The encoder in C reads the hidden keys.
  record_type["\255name"] = schema.name
  record_type["\255fields"], record_type["\255times"] = schema.positions, next(times) and times
  record_type.__index = record_type
  types.add(schema)
  return setmetatable(record_type, behaviour_of(schema))
end

---@param v any
---@return boolean
function record.is_type(v)
  return schemas[v] ~= nil
end

---@param record_type table
---@return string
function record.name_of(record_type)
  return schemas[record_type].name
end

---@param record_type table
---@return string[]
function record.field_names(record_type)
  local names = {}
  for position, field in ipairs(schemas[record_type].fields) do names[position] = field.name end
  return names
end

---@param instance any
---@return table? type nil if it is not a record
function record.type_of(instance)
  local metatable = value.getmetatable(instance)
  return schemas[metatable] and metatable
end

---@param name string
---@return table?
function record.named(name)
  return types.by_name[name]
end

---The function that turns a source's value into an instance, or raises.
---@param record_type table
---@param from_text boolean? whether the value is a row of cells: an object of strings, or a list of them
---@return fun(input: any): table
function record.parser(record_type, from_text)
  return reader.raising(schemas[record_type], from_text and "cells" or "source")
end

---The function that gives a sink an instance with only the fields, or raises. It leaves its input as it is.
---@param record_type table
---@return fun(input: any): table
function record.checker(record_type)
  return reader.raising(schemas[record_type], "sink")
end

return record
