-- Checks the option tables, durations and sizes that scripts write.
local options = {}

local MILLISECONDS = { ms = 1, s = 1e3, m = 6e4, h = 36e5, d = 864e5, w = 6048e5 }
local BYTES = { b = 1 }
for power, prefix in ipairs { "k", "m", "g", "t" } do
  BYTES[prefix], BYTES[prefix .. "b"], BYTES[prefix .. "ib"] = 1024 ^ power, 1024 ^ power, 1024 ^ power
end

---Edits between two names, counting a swap of neighbours as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local before, previous = {}, {}
  for j = 0, #b do previous[j] = j end
  for i = 1, #a do
    local current = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        current[j] = math.min(current[j], before[j - 2] + 1)
      end
    end
    before, previous = previous, current
  end
  return previous[#b]
end

---The end of a message about a wrong name: the nearest right one, or all of them.
---@param name any
---@param known table<string, any> the right names are its keys
---@return string
function options.suggest(name, known)
  local names = {}
  for candidate in pairs(known) do names[#names + 1] = candidate end
  if #names == 0 then return "there are none" end
  table.sort(names)
  local typed = tostring(name):sub(1, 64):lower()
  local nearest, least = "", math.huge
  for _, candidate in ipairs(names) do
    local edits = distance(typed, candidate:lower())
    if edits < least then nearest, least = candidate, edits end
  end
  if least <= math.max(2, #typed / 2) then return ('did you mean "%s"?'):format(nearest) end
  return "choose from " .. table.concat(names, ", ")
end

---@param value any
---@return string
function options.describe(value)
  local kind = type(value)
  if kind == "string" then return ('"%s"'):format(#value > 60 and value:sub(1, 60) .. "..." or value) end
  return (kind == "table" or kind == "function") and "a " .. kind or tostring(value)
end

---@param text any
---@param units table<string, number>
---@return number?
local function with_unit(text, units)
  if type(text) ~= "string" then return nil end
  local amount, unit = text:lower():match "^%s*(%d+%.?%d*)%s*(%a+)%s*$"
  return units[unit] and math.floor(tonumber(amount) * units[unit] + 0.5)
end

---@param value any
---@return number?
local function whole(value)
  return type(value) == "number" and value >= 0 and value <= 2 ^ 53 and value % 1 == 0 and value or nil
end

---@param wanted string
---@return fun(value: any): any
local function of_type(wanted)
  return function(value)
    if type(value) == wanted then return value end
  end
end

---A key that keeps the table from being a list: a name, or an index after a nil.
---@param list table
---@return any
function options.stray_key(list)
  local length = 0
  while not rawequal(list[length + 1], nil) do length = length + 1 end
  for key in pairs(list) do
    -- The hidden keys of decoded values start with this byte.
    local is_hidden = type(key) == "string" and key:byte() == 255
    if not (is_hidden or type(key) == "number" and key >= 1 and key <= length) then return key end
  end
  return nil
end

---@param value any
---@return table?
local function text_list(value)
  if type(value) ~= "table" or #value == 0 or options.stray_key(value) then return nil end
  for i = 1, #value do
    if type(value[i]) ~= "string" then return nil end
  end
  return value
end

---Each kind has a reader, which gives nil for a value of another kind, and a description.
---@type table<string, [(fun(value: any): any), string]>
local KINDS = {
  any = { function(value) return value end, "a value" },
  text = { of_type "string", "a string" },
  text_list = { text_list, "a list of strings" },
  boolean = { of_type "boolean", "true or false" },
  number = { of_type "number", "a number" },
  count = { whole, "a whole number" },
  positive = { function(value) return value ~= 0 and whole(value) or nil end, "a whole number from 1" },
  size = { function(value) return whole(value) or with_unit(value, BYTES) end, 'a size such as "64MB"' },
  duration = {
    function(value) return with_unit(value, MILLISECONDS) end,
    'a duration such as "250ms", "5s", "5m", "2h" or "7d"',
  },
  ["function"] = { of_type "function", "a function" },
  table = { of_type "table", "a table" },
}

---Gives the value as its kind reads it (a duration in milliseconds, a size in bytes), or raises.
---@param value any
---@param kinds string names from KINDS, joined with "|"
---@param what string names the value in the message
---@return any value
---@return string kind the one that matched
function options.read(value, kinds, what)
  local wanted = {}
  for kind in kinds:gmatch "[^|]+" do
    local read = KINDS[kind][1](value)
    if not rawequal(read, nil) then return read, kind end
    wanted[#wanted + 1] = KINDS[kind][2]
  end
  local stray = type(value) == "table" and options.stray_key(value)
  local found = options.describe(value) .. (stray and " with the key " .. options.describe(stray) or "")
  error(("%s must be %s, not %s"):format(what, table.concat(wanted, " or "), found), 0)
end

---Raises unless the name is absent or one of those known.
---@param name string?
---@param known table<string, any>
---@param what string
function options.choose(name, known, what)
  if not name or known[name] then return end
  error(('%s cannot be "%s"; %s'):format(what, name, options.suggest(name, known)), 0)
end

---Makes reading a name that the table lacks raise, with the nearest one that it has.
---@generic T: table
---@param members T
---@param owner string
---@return T
function options.guard_names(members, owner)
  local metatable = getmetatable(members) or {}
  function metatable.__index(_, name)
    error(("%s has no %s; %s"):format(owner, options.describe(name), options.suggest(name, members)), 0)
  end
  return setmetatable(members, metatable)
end

---Wraps `f` to refuse a function, stream, connector or options that it would ignore. Other extra
---values pass, since calls such as assert(f, "message") give them.
---@param f function
---@param call string
---@return function
function options.guard_arguments(f, call)
  local info = debug.getinfo(f, "u")
  if info.isvararg then return f end
  return function(...)
    local extra = select(info.nparams + 1, ...)
    if type(extra) == "table" or type(extra) == "function" then
      error(("%s has an argument too many, %s that it would ignore"):format(call, options.describe(extra)), 0)
    end
    return f(...)
  end
end

---Gives a checked copy of an option table, or raises.
---@param given any
---@param spec table<string, string?> the kinds of each option, as for `options.read`
---@param owner string the call that takes the options, such as "neap.cache"
---@return table<string, any>
function options.check(given, spec, owner)
  local checked = {}
  if given == nil then return checked end
  for name, value in pairs((options.read(given, "table", "the options of " .. owner))) do
    local kinds = spec[name]
    if not kinds then
      error(("%s has no option %s; %s"):format(owner, options.describe(name), options.suggest(name, spec)), 0)
    end
    checked[name] = options.read(value, kinds, ("`%s` of %s"):format(name, owner))
  end
  return checked
end

return options
