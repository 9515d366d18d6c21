-- What counters, gauges and histograms share: opening one by name, and finding the series for a set of labels.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local options = require "neap.options"
local scratch = require "neap.lib.scratch"
local utf8 = require "neap.lib.utf8"
local value = require "neap.value"

local MOST_LABELS = 16
local LONGEST_LABEL = 200
local LABEL_ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n", ["\0"] = "\u{fffd}" }
-- Labels that are cut, or given in many orders, lead to one series by many paths.
local MOST_PATHS = 4 * C.METRIC_MAX_SERIES
-- In a node of the tree of labels, the key of the series that ends there.
local SERIES = {}

local metric = {}

local is_overflow = ffi.new "bool[1]"

---@class neap.lib.Metric
---@field handle ffi.cdata*
---@field tree table leads by each label's name and value in turn to a series
---@field paths integer

---@param name any
---@param label any
---@param owner string
---@return string
local function label_text(name, label, owner)
  local is_name = type(name) == "string" and #name <= LONGEST_LABEL and name:find "^[%a_][%w_]*$"
  if not is_name or name == "le" or name:find "^__" then
    error(("`labels` of %s cannot have the name %s: use letters, digits and underscores, not le or __ first"):format(
      owner, arguments.describe(name)), 0)
  end
  local text = type(label) == "boolean" and tostring(label) or arguments.text(label, owner, "labels." .. name)
  text = utf8.clean(utf8.sub(scratch.redacted(text), 1, LONGEST_LABEL))
  -- To Prometheus, an empty label is no label.
  return text == "" and "" or ('%s="%s"'):format(name, (text:gsub('[\\"\n%z]', LABEL_ESCAPES)))
end

---@param self neap.lib.Metric
---@param labels table
---@param owner string
---@return ffi.cdata*
local function open_series(self, labels, owner)
  local texts, path = {}, {}
  for name, label in value.pairs(labels) do
    local text = label == value.null and "" or label_text(name, label, owner)
    if text ~= "" then texts[#texts + 1] = text end
    table.insert(path, name)
    table.insert(path, label)
  end
  if #texts > MOST_LABELS then arguments.refuse(#texts, owner, "labels", ("%d at most"):format(MOST_LABELS)) end
  table.sort(texts)
  local series = C.metric_series_open(self.handle, table.concat(texts, ","), is_overflow)
  if is_overflow[0] or self.paths == MOST_PATHS then return series end
  local node = self.tree
  for _, key in ipairs(path) do
    if key ~= key then return series end -- NaN cannot be a key
    node[key] = node[key] or {}
    node = node[key]
  end
  node[SERIES], self.paths = series, self.paths + 1
  return series
end

---@param self neap.lib.Metric
---@param labels any
---@param owner string
---@return ffi.cdata*
function metric.series(self, labels, owner)
  local node = self.tree
  if labels ~= nil then
    for name, label in value.pairs(arguments.table(labels, owner, "labels")) do
      node = node and node[name]
      node = node and node[label]
    end
  end
  return node and node[SERIES] or open_series(self, labels or {}, owner)
end

---Reads the arguments of a method whose amount may be left out.
---@param amount any
---@param labels any
---@param owner string
---@return number amount
---@return any labels
function metric.step(amount, labels, owner)
  if labels == nil and type(amount) == "table" then return 1, amount end
  return amount == nil and 1 or arguments.number(amount, owner, "amount"), labels
end

---@param kind integer
---@param name string
---@param settings { help: string?, buckets: any[]? }
---@param owner string
---@return ffi.cdata*
local function open(kind, name, settings, owner)
  if name:find("\0", 1, true) then arguments.refuse(name, owner, "name", "letters, digits and underscores") end
  local buckets = settings.buckets or {}
  if settings.buckets and #buckets == 0 then arguments.refuse(buckets, owner, "buckets", "a list of numbers") end
  local bounds = ffi.new("double[?]", #buckets + 1)
  for i = 1, #buckets do bounds[i - 1] = arguments.number(buckets[i], owner, ("buckets[%d]"):format(i)) end
  local handle = C.metric_open(kind, name, settings.help, bounds, #buckets, scratch.err)
  if handle == nil then
    error(("%s cannot make %s: %s"):format(owner, arguments.describe(name), scratch.message()), 0)
  end
  return handle
end

---@param class neap.lib.Class
---@param kind integer
---@param spec table<string, string>
---@return fun(name: string, settings: table?): userdata
function metric.constructor(class, kind, spec)
  local owner, known = "neap." .. class.name, {}
  return function(name, settings)
    name = arguments.text(name, owner, "name")
    if settings ~= nil or not known[name] then
      local handle = open(kind, name, options.check(arguments.plain(settings), spec, owner), owner)
      known[name] = known[name] or class:wrap { handle = handle, tree = {}, paths = 0 }
    end
    return known[name]
  end
end

return metric
