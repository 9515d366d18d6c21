-- Reads numbers as people and spreadsheets write them. Each function gives the number, or nil and perhaps a hint.
local exact = require "neap.exact"
local scalars = require "neap.record.scalars"

local abs, min, byte, find, sub, tonumber = math.abs, math.min, string.byte, string.find, string.sub, tonumber

local numerals = {}

local NINE = byte "9"
-- From here on, an integer may need more digits than a double prints.
local PLAIN_LIMIT = 1e14
-- From here on, spreadsheets round an integer to a few digits and an exponent.
local ROUNDED_LIMIT = 1e11

local SPELLINGS = { ["\u{2212}"] = "-", ["\u{a0}"] = " ", ["\u{2009}"] = " ", ["\u{202f}"] = " ", ["\u{2019}"] = "'" }
local OTHER_MARK = { ["."] = ",", [","] = "." }
local GIVE_DECIMAL = 'its mark may set off thousands or decimals, so give the field `decimal = "."` or `decimal = ","`'

---The usual spellings, without patterns, which the JIT cannot compile.
---@param text string not empty
---@param decimal string?
---@return number?
local function quick(text, decimal)
  if decimal == "," then
    if find(text, ".", 1, true) then return nil end
    local comma = find(text, ",", 1, true)
    if comma then text = sub(text, 1, comma - 1) .. "." .. sub(text, comma + 1) end
  end
  -- tonumber also reads 0x10, 0b11, inf and nan, all of which have a letter in their second or third byte.
  -- `min` does not branch, so short cells share a trace with long ones.
  if byte(text, min(#text, 2)) > NINE or byte(text, min(#text, 3)) > NINE then return nil end
  local number = tonumber(text)
  if number and abs(number) < PLAIN_LIMIT then return number end
end

---@param body string digits and marks
---@param whole_only boolean
---@return string? mark nil if it could be either
local function decimal_mark(body, whole_only)
  if find(body, whole_only and "^[1-9]%d?%d?[.,]%d%d%d$" or "^[1-9]%d?%d?,%d%d%d$") then return nil end
  local position, last = body:match "^.*()([.,])"
  if not last then return "." end
  return find(body, last, 1, true) == position and last or OTHER_MARK[last]
end

---@param whole string what stands before the decimal mark
---@return string? digits nil if its groups are not thousands, or lakhs and crores
local function ungroup(whole)
  if not find(whole, "%D") then return whole end
  local groups, mark = whole:match "^[1-9]%d?%d?((%D).*)$"
  if not groups then return nil end
  local thousands = groups:gsub("%" .. mark .. "%d%d%d", "") == ""
  local lakhs = find(groups, ",%d%d%d$") and sub(groups, 1, -5):gsub(",%d%d", "") == ""
  return (thousands or lakhs) and whole:gsub("%D", "") or nil
end

---@param text string
---@param decimal string?
---@param whole_only boolean
---@return number|neap.Exact|nil
---@return string? hint
local function careful(text, decimal, whole_only)
  local sign, body, exponent = text:gsub("[\194\226][\128-\191]+", SPELLINGS):match "^([-+]?)([%d.,' ]*)(.*)$"
  if not find(body, "%d") or exponent ~= "" and not find(exponent, "^[eE][-+]?%d+$") then return nil end
  decimal = decimal or decimal_mark(body, whole_only and exponent == "")
  if not decimal then return nil, GIVE_DECIMAL end
  local mark = find(body, decimal, 1, true) or #body + 1
  local whole, fraction = ungroup(sub(body, 1, mark - 1)), sub(body, mark + 1)
  if not whole or find(fraction, "%D") then return nil end
  if exponent == "" and not find(fraction, "[1-9]") then return exact.from_digits(sign .. "0" .. whole) end
  if whole_only and exponent == "" then return nil end
  local number = tonumber(sign .. whole .. "." .. fraction .. exponent)
  if not number or abs(number) == math.huge then return nil, "it is too large" end
  if whole_only and abs(number) >= ROUNDED_LIMIT then
    return nil, "its last digits may have been lost in a spreadsheet; a field of type number would take it"
  end
  return (not whole_only or number % 1 == 0) and number or nil
end

---@param text any a trimmed cell
---@param field neap.Field
---@return number|neap.Exact|nil
---@return string? hint
function numerals.number(text, field)
  if type(text) ~= "string" then return scalars.CHECKS.number(text, field) end
  local number = quick(text, field.decimal)
  if number then return number end
  return careful(text, field.decimal, false)
end

---@param text any a trimmed cell
---@param field neap.Field
---@return number|neap.Exact|nil
---@return string? hint
function numerals.integer(text, field)
  if type(text) ~= "string" then return scalars.CHECKS.integer(text, field) end
  local number = quick(text, nil)
  if number and not (find(text, ".", 1, true) or find(text, "e", 1, true) or find(text, "E", 1, true)) then
    return number
  end
  return careful(text, field.decimal, true)
end

return numerals
