-- neap.csv: one row to a list, and back.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local json = require "neap.json"
local options = require "neap.options"
local scratch = require "neap.lib.scratch"
local value = require "neap.value"

local BYTE_ORDER_MARK = "\u{feff}"
local COMMA, QUOTE, LINE_FEED, RETURN = (',"\n\r'):byte(1, 4)
local DECODE_OPTIONS = { delimiter = "text" }
local ENCODE_OPTIONS = { delimiter = "text", formulas = "boolean" }

local csv = {}

local cells = ffi.gc(ffi.new "cells", C.cells_free) ---@type any

---@param given any a delimiter, or a table of options
---@param spec table<string, string>
---@param owner string
---@return integer delimiter
---@return boolean guard_formulas
local function read_options(given, spec, owner)
  if given == nil then return COMMA, true end
  local delimiter, formulas = given, nil
  if type(given) == "table" then
    delimiter, formulas = given.delimiter or ",", given.formulas
    -- The full check is too slow for each event, so it runs only to word a refusal.
    for name in value.pairs(given) do
      if not spec[name] then options.check({ [name] = true }, spec, owner) end
    end
    if formulas ~= nil and type(formulas) ~= "boolean" then options.check({ formulas = formulas }, spec, owner) end
  end
  local byte = type(delimiter) == "string" and #delimiter == 1 and delimiter:byte() or QUOTE
  if byte == QUOTE or byte == LINE_FEED or byte == RETURN or byte > 127 then
    arguments.refuse(delimiter, owner, "delimiter", "one ASCII character other than a quote or a line end")
  end
  return byte, not formulas
end

---@param row string
---@param delimiter integer
---@return boolean
local function has_unquoted_line_feed(row, delimiter)
  local quoted, may_open = false, true
  for i = 1, #row do
    local byte = row:byte(i)
    if quoted then
      quoted = byte ~= QUOTE
    elseif byte == LINE_FEED then
      return true
    else
      -- A quote opens at the start of a cell, and again right after the quote that it doubles.
      quoted = may_open and byte == QUOTE
      may_open = quoted or byte == delimiter
    end
  end
  return false
end

---@param row string
---@param settings (string|{ delimiter: string? })?
---@return string[]
function csv.decode(row, settings)
  row = arguments.text(row, "neap.csv.decode", "row")
  local delimiter = read_options(settings, DECODE_OPTIONS, "neap.csv.decode")
  if row:sub(1, #BYTE_ORDER_MARK) == BYTE_ORDER_MARK then row = row:sub(#BYTE_ORDER_MARK + 1) end
  if row:byte(-1) == LINE_FEED then row = row:sub(1, -2) end
  if row:byte(-1) == RETURN then row = row:sub(1, -2) end
  if row:find("\n", 1, true) and has_unquoted_line_feed(row, delimiter) then
    error("`row` of neap.csv.decode holds more than one row", 0)
  end
  if not C.csv_split(cells, row, #row, delimiter, scratch.err) then
    error("`row` of neap.csv.decode is not CSV: " .. scratch.message(), 0)
  end
  local list, start = {}, 0
  for i = 0, tonumber(cells.count) - 1 do
    local stop = cells.ends[i]
    list[i + 1], start = ffi.string(cells.text.data + start, stop - start), stop
  end
  return value.array(list)
end

---@param item any
---@param position integer
---@return string
local function cell_text(item, position)
  if type(item) == "string" then return item end
  if item == nil or item == value.null then return "" end
  local is_encoded, text = pcall(json.encode, item)
  if not is_encoded then error(("`list[%d]` of neap.csv.encode: %s"):format(position, text), 0) end
  return text
end

---The last position that holds an item. Unlike `#`, it looks past a nil.
---@param list table
---@return integer
local function width_of(list)
  local width = 0
  for position in value.pairs(list) do
    if type(position) ~= "number" or position % 1 ~= 0 or position < 1 or position > C.CSV_MAX_COLUMNS then
      error(("`list` of neap.csv.encode must be a list of at most %d cells, but has the key %s"):format(
        C.CSV_MAX_COLUMNS, arguments.describe(position)), 0)
    end
    width = math.max(width, position)
  end
  return width
end

---@param list any[]
---@param settings (string|{ delimiter: string?, formulas: boolean? })?
---@return string row without a line end
function csv.encode(list, settings)
  local width = width_of(arguments.table(list, "neap.csv.encode", "list"))
  local delimiter, guard_formulas = read_options(settings, ENCODE_OPTIONS, "neap.csv.encode")
  -- A `to_json` may use the scratch buffer, so all texts are made first.
  local texts = {}
  for i = 1, width do texts[i] = cell_text(list[i], i) end
  -- Readers skip an empty line.
  if width == 1 and texts[1] == "" then return '""' end
  local out, separator = scratch.buffer(), string.char(delimiter)
  for i = 1, width do
    if i > 1 then scratch.append(separator) end
    C.csv_write_cell(out, texts[i], #texts[i], delimiter, guard_formulas)
  end
  return scratch.take()
end

return csv
