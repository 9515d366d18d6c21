-- The record types that this VM's script has defined.
local types = {}

---@class neap.Kind what a field, or an item of a list, holds
---@field scalar string? the name of a built-in type, or else
---@field record neap.Schema? a record, or else
---@field item neap.Kind? what the list holds
---@field optional boolean?

---@class neap.Field
---@field name string
---@field kind neap.Kind
---@field default any
---@field format string?
---@field zone string?
---@field unit string?
---@field decimal string?
---@field absent table<string, true>? cells that stand for no value

---@class neap.Schema
---@field name string
---@field type table
---@field fields neap.Field[]
---@field positions table<string, integer>
---@field readers table<string, neap.Reader|false> by mode; false while it is being compiled

---@type table[] in the order of their definition
types.all = {}

---@type table<string, table>
types.by_name = {}

---Kept apart from the type, where an instance would see it as a member.
---@type table<table, neap.Schema>
types.schemas = {}

---@param schema neap.Schema
function types.add(schema)
  types.all[#types.all + 1] = schema.type
  types.by_name[schema.name], types.schemas[schema.type] = schema.type, schema
end

---What a kind holds, inside any lists.
---@param kind neap.Kind
---@return neap.Kind
function types.innermost(kind)
  return kind.item and types.innermost(kind.item) or kind
end

return types
