-- The words for a value that does not fit its field. Each complaint follows the field's name in a message.
local arguments = require "neap.lib.arguments"
local cells = require "neap.record.cells"
local options = require "neap.options"
local scalars = require "neap.record.scalars"
local types = require "neap.record.types"
local value = require "neap.value"

local complaints = {}

---@param kind neap.Kind
---@return string
local function wanted(kind)
  return kind.item and "a list" or kind.record and "an object" or scalars.WANTED[kind.scalar]
end

---@param v any
---@return string
local function found(v)
  if type(v) ~= "table" then return arguments.describe(v) end
  local schema = types.schemas[value.getmetatable(v)]
  return schema and "a record " .. schema.name or value.is_array(v) and "a list" or "an object"
end

---@param kind neap.Kind
---@param v any
---@param hint string?
---@return string
function complaints.mismatch(kind, v, hint)
  return ("must be %s, not %s%s"):format(wanted(kind), found(v), hint and "; " .. hint or "")
end

---@param field neap.Field
---@param input table
---@param is_row boolean
---@return string
function complaints.absence(field, input, is_row)
  if value.is_null(input, field.name) then return complaints.mismatch(field.kind, value.null) end
  local cause = is_row and cells.explain_absence(input, field) or "it is missing"
  return ("must be %s, but %s"):format(wanted(field.kind), cause)
end

---@param schema neap.Schema
---@param name any
---@return string
function complaints.stranger(schema, name)
  return ("has no field %s; %s"):format(arguments.describe(name), options.suggest(name, schema.positions))
end

return complaints
