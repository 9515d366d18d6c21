-- What a record needs to be read from a row of CSV, where every value is text.
local json = require "neap.json"
local memo = require "neap.lib.memo"
local numerals = require "neap.record.numerals"
local options = require "neap.options"
local scalars = require "neap.record.scalars"
local utf8 = require "neap.lib.utf8"
local value = require "neap.value"

local byte, lower, sub, type = string.byte, string.lower, string.sub, type

local cells = {}

local BOOLEANS = {
  ["true"] = true, t = true, yes = true, y = true, on = true, ["1"] = true,
  ["false"] = false, f = false, no = false, n = false, off = false, ["0"] = false,
}
local NO_BREAK_SPACE = "\u{a0}"

---@param text string
---@return string
local function trim_slowly(text)
  local first, last = 1, #text
  while first <= last and (byte(text, first) <= 32 or sub(text, first, first + 1) == NO_BREAK_SPACE) do
    first = first + (byte(text, first) <= 32 and 1 or 2)
  end
  while first <= last and (byte(text, last) <= 32 or sub(text, last - 1, last) == NO_BREAK_SPACE) do
    last = last - (byte(text, last) <= 32 and 1 or 2)
  end
  return sub(text, first, last)
end

---A cell without the spaces around it, or nil if it stands for no value.
---@param cell any
---@param field neap.Field
---@return any
function cells.trimmed(cell, field)
  if type(cell) ~= "string" then return cell end
  if cell == "" then return nil end
  local first, last = byte(cell, 1), byte(cell, -1)
  if first <= 32 or last <= 32 or first > 127 or last > 127 then cell = trim_slowly(cell) end
  if cell == "" or field.absent and field.absent[cell] then return nil end
  return cell
end

---A cell that stays text, or nil if it stands for no value. A string that must be there may be empty.
---@param cell any
---@param field neap.Field
---@return any
function cells.verbatim(cell, field)
  if type(cell) ~= "string" then return cell end
  if field.absent and field.absent[cell] then return nil end
  local kind = field.kind
  if cell == "" and (kind.optional or field.default ~= nil or kind.scalar ~= "string") then return nil end
  return cell
end

---@param cell any
---@return any value nil if it is not JSON
---@return string? hint
function cells.decoded(cell)
  if type(cell) ~= "string" then return cell end
  local ok, decoded = pcall(json.decode, cell)
  if ok then return decoded end
  return nil, "a cell holds one as JSON text: " .. decoded
end

---Like the checks in neap.record.scalars, but for text.
---@type table<string, fun(v: any, field: neap.Field): any, string?>
cells.CHECKS = {
  string = scalars.CHECKS.string, any = scalars.CHECKS.any, number = numerals.number, integer = numerals.integer,
}

function cells.CHECKS.boolean(v, field)
  if type(v) == "string" then return BOOLEANS[lower(v)] end
  return scalars.CHECKS.boolean(v, field)
end

---@param name string
---@return string
local function fold(name)
  return (utf8.lower(name):gsub(NO_BREAK_SPACE, ""):gsub("[%s_-]", ""))
end

---@param schema neap.Schema
---@return fun(header: string): integer[] positions of the fields that a header resembles, unless it names one exactly
local function resemblance(schema)
  local by_fold, none = {}, {}
  for position, field in ipairs(schema.fields) do
    local folded = fold(field.name)
    by_fold[folded] = by_fold[folded] or {}
    table.insert(by_fold[folded], position)
  end
  return memo(function(header) return not schema.positions[header] and by_fold[fold(header)] or none end)
end

---@param schema neap.Schema
---@param header string
---@param position integer
local function refuse_ambiguity(schema, header, position)
  error(("`%s` of %s has no column of exactly its name, and %s is not the only near match; spell the two alike")
    :format(schema.fields[position].name, schema.name, options.describe(header)), 0)
end

---Makes the function that finds, by field position, the cells whose headers are not exactly their fields' names.
---@param schema neap.Schema
---@return fun(row: table): any[]
function cells.matcher(schema)
  local resembled, fields = resemblance(schema), schema.fields
  return function(row)
    if value.is_array(row) then return row end
    local found = {}
    for header, cell in value.pairs(row) do
      local positions, used = type(header) == "string" and resembled(header) or {}, false
      for i = 1, #positions do
        local position = positions[i]
        if row[fields[position].name] == nil then
          if used or found[position] ~= nil then refuse_ambiguity(schema, header, position) end
          found[position], used = cell, true
        end
      end
    end
    return found
  end
end

---Why a required field got no value from a row.
---@param row table
---@param field neap.Field
---@return string
function cells.explain_absence(row, field)
  if value.is_array(row) then return "its cell is empty or missing" end
  local headers, wanted = {}, fold(field.name)
  for header in value.pairs(row) do
    if fold(tostring(header)) == wanted then return "its cell has no value" end
    headers[tostring(header)] = true
  end
  return "there is no such column; " .. options.suggest(field.name, headers)
end

return cells
