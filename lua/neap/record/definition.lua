-- Checks what a script passes to neap.record, and makes a schema of it.
local arguments = require "neap.lib.arguments"
local options = require "neap.options"
local reader = require "neap.record.reader"
local scalars = require "neap.record.scalars"
local times = require "neap.record.times"
local types = require "neap.record.types"
local value = require "neap.value"

local describe = arguments.describe

local MOST_FIELDS, DEEPEST_LIST = 1000, 16
local FIELD_EXAMPLE = '{ "id", "integer" }'

local FIELD_OPTIONS = {
  optional = "boolean", default = "any", absent = "text_list",
  format = "text", zone = "text", unit = "text", decimal = "text",
}
local SUITS = {
  format = { time = true }, zone = { time = true }, unit = { time = true }, decimal = { number = true, integer = true },
}
local CHOICES = { unit = times.UNITS, decimal = { ["."] = true, [","] = true } }

-- What other languages call the types.
local SYNONYMS = {
  str = "string", text = "string", int = "integer", long = "integer", float = "number", double = "number",
  decimal = "number", bool = "boolean", date = "time", datetime = "time", timestamp = "time",
  table = "any", object = "any", json = "any",
}

local definition = {}

---@param problem string
---@param ... any
local function refuse(problem, ...)
  error(problem:format(...), 0)
end

---@param t table
---@return integer
local function count_members(t)
  local count = 0
  for _ in value.pairs(t) do count = count + 1 end
  return count
end

---@param spelled string
---@param schema neap.Schema
---@param owner string
---@return neap.Kind
local function named_kind(spelled, schema, owner)
  local optional = spelled:sub(-1) == "?"
  local name = optional and spelled:sub(1, -2) or spelled
  if scalars.WANTED[name] then return { scalar = name, optional = optional } end
  local named = name == schema.name and schema or types.schemas[types.by_name[name]]
  if named then return { record = named, optional = optional } end
  local known = { [schema.name] = true }
  for _, names in ipairs { scalars.WANTED, types.by_name } do
    for candidate in pairs(names) do known[candidate] = true end
  end
  error(("%s has the unknown type %s; %s"):format(
    owner, describe(name), options.suggest(SYNONYMS[name:lower()] or name, known)), 0)
end

---@param given any
---@param schema neap.Schema
---@param owner string
---@param depth integer how many lists it is in
---@return neap.Kind
local function read_kind(given, schema, owner, depth)
  if type(given) == "string" then return named_kind(given, schema, owner) end
  if types.schemas[given] then return { record = types.schemas[given] } end
  if given == nil then refuse("%s has no type; a record must be defined before the one that holds it", owner) end
  if type(given) ~= "table" or count_members(given) > (given[1] == nil and 0 or 1) then
    refuse('the type of %s must be a name such as "string", a record, or a list of one such as { "string" }, not %s',
      owner, describe(given))
  end
  if depth == DEEPEST_LIST then refuse("%s has lists nested more than %d deep", owner, DEEPEST_LIST) end
  return { item = read_kind(given[1], schema, owner, depth + 1) }
end

---@param entry table
---@param kind neap.Kind
---@param owner string
---@return table
local function read_options(entry, kind, owner)
  local given = {}
  for name, option in value.pairs(entry) do
    if type(name) == "string" then
      given[name] = option
    elseif name ~= 1 and name ~= 2 then
      refuse("%s has more than a name and a type; options have names, as in `default = 1`", owner)
    end
  end
  local checked = options.check(given, FIELD_OPTIONS, owner)
  local scalar = types.innermost(kind).scalar
  for name, option in pairs(checked) do
    if SUITS[name] and not SUITS[name][scalar] then
      refuse("%s cannot take `%s`, which is for %s", owner, name, SUITS[name].time and "times" or "numbers")
    end
    if CHOICES[name] and not CHOICES[name][option] then
      local choices = name == "unit" and '"s", "ms", "us" or "ns"' or '"." or ","'
      refuse("`%s` of %s must be %s, not %s", name, owner, choices, describe(option))
    end
  end
  return checked
end

---@param entry any
---@param position integer
---@param schema neap.Schema
---@return neap.Field
local function read_field(entry, position, schema)
  if type(entry) ~= "table" or type(entry[1]) ~= "string" then
    refuse("field %d of %s must be a name and a type, such as %s", position, schema.name, FIELD_EXAMPLE)
  end
  local name = entry[1]
  if schema.positions[name] then refuse("%s has two fields named `%s`", schema.name, name) end
  if name == "__index" or name:byte() == 255 then refuse("%s cannot have a field named `%s`", schema.name, name) end
  local owner = ("field `%s` of %s"):format(name, schema.name)
  local kind = read_kind(entry[2], schema, owner, 0)
  local field = read_options(entry, kind, owner)
  field.name, field.kind, kind.optional = name, kind, kind.optional or field.optional
  if field.format or field.zone then times.check_options(field, owner) end
  if field.absent then
    local cells = {}
    for _, cell in ipairs(field.absent) do cells[cell] = true end
    field.absent = cells
  end
  return field
end

---Replaces a field's default with what the field would hold if it were given that.
---@param field neap.Field
---@param schema neap.Schema
local function settle_default(field, schema)
  local given = field.default
  field.default = nil
  local alone = {
    name = schema.name, type = {}, fields = { field }, positions = { [field.name] = 1 }, readers = {},
  }
  local instance, path, complaint = reader.compile(alone, "build")({ [field.name] = given })
  if not instance then error(("the default of `%s` of %s %s"):format(path:sub(2), schema.name, complaint), 0) end
  field.default = value.copy(instance[field.name])
end

---@param name any
---@param fields any
---@return neap.Schema
function definition.read(name, fields)
  if type(name) ~= "string" or name == "" then
    refuse('neap.record takes a name first, as in neap.record("Order", { %s })', FIELD_EXAMPLE)
  end
  if types.by_name[name] then refuse("there is already a record named %s", name) end
  if type(fields) ~= "table" or #fields == 0 or count_members(fields) ~= #fields then
    refuse("the fields of %s must be a list, in their order, such as { %s }", name, FIELD_EXAMPLE)
  end
  if #fields > MOST_FIELDS then refuse("%s has %d fields, and the limit is %d", name, #fields, MOST_FIELDS) end
  ---@type neap.Schema
  local schema = { name = name, type = {}, fields = {}, positions = {}, readers = {} }
  for position, entry in ipairs(fields) do
    local field = read_field(entry, position, schema)
    schema.fields[position], schema.positions[field.name] = field, position
  end
  for _, field in ipairs(schema.fields) do
    if field.default ~= nil then settle_default(field, schema) end
  end
  -- Any that a default needed were compiled before the defaults were settled.
  schema.readers = {}
  return schema
end

return definition
