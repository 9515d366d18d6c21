-- The module that scripts get from require "neap".
local C = require "neap.c"
local endpoint = require "neap.endpoint"
local event = require "neap.event"
local exact = require "neap.exact"
local graph = require "neap.graph"
local inputs = require "neap.inputs"
local options = require "neap.options"
local stream = require "neap.stream"
local timers = require "neap.state.timers"
local value = require "neap.value"

local neap = {
  from = options.guard_arguments(stream.from, "neap.from"),
  emit = event.emit, timer = timers.at, after = timers.after, cancel = timers.cancel,
  param = inputs.param, env = inputs.env, secret = inputs.secret, read_file = inputs.read_file,
  null = value.null, tombstone = value.tombstone, is_null = value.is_null, array = value.array, copy = value.copy,
  is_array = value.is_array, json = options.guard_names(require "neap.json", "neap.json"),
}

local SETTINGS = {
  workers = "positive", checkpoint = "duration", on_error = "text", max_failures = "positive", memory = "size",
  timeout = "duration",
}
local ON_ERROR = { dead_letter = true, stop = true }

---@class neap.Settings
---@field workers integer?
---@field checkpoint string?
---@field on_error "dead_letter"|"stop"|nil
---@field max_failures integer? in a row, after which the pipeline stops
---@field memory string|integer|nil
---@field timeout string? for one call of a step's function, not counting waits

---@param given neap.Settings
function neap.pipeline(given)
  graph.require_loading "neap.pipeline"
  if graph.settings then error("neap.pipeline is called twice; put all settings in one call", 0) end
  local settings = options.check(given, SETTINGS, "neap.pipeline")
  options.choose(settings.on_error, ON_ERROR, "`on_error`")
  if settings.checkpoint == 0 then error('`checkpoint` must be at least "1ms"', 0) end
  if settings.memory and settings.memory < 2 ^ 20 then error('`memory` must be at least "1MB"', 0) end
  if settings.timeout == 0 then error('`timeout` must be at least "1ms"', 0) end
  C.guard_set_limits(settings.timeout or 0, settings.memory or 0)
  graph.settings = settings
end

---An integer with all its digits, such as neap.int "7816196644092205130".
---@param digits string|number
---@return number
function neap.int(digits)
  local rounded = type(digits) == "number" and math.abs(digits) >= 2 ^ 53
  local integer = not rounded and exact.from_digits(exact.to_text(digits))
  return integer --[[@as number]] or error("neap.int takes digits in quotes, not " .. options.describe(digits), 0)
end

---A type whose instances are checked, and written in field order.
---@param name string
---@param fields table[]
---@return table
function neap.record(name, fields)
  graph.require_loading "neap.record"
  return require("neap.record").define(name, fields)
end

-- Loaded when first used, which keeps a short run short.
local LIBRARY = {
  base64 = true, cache = true, counter = true, csv = true, gauge = true, hash = true, histogram = true, log = true,
  regex = true, split = true, time = true, url = true, utf8 = true, uuid = true,
}

setmetatable(neap, {
  __index = function(_, name)
    if LIBRARY[name] then
      local part = require("neap.lib." .. name)
      neap[name] = type(part) == "table" and options.guard_names(part, "neap." .. name) or part
      return neap[name]
    end
    local known = {}
    for other in pairs(neap) do known[other] = true end
    for other in pairs(LIBRARY) do known[other] = true end
    error(("neap has no %s; %s"):format(options.describe(name), options.suggest(name, known)), 0)
  end,
})

---@param kinds neap.ConnectorKind[]
---@return table neap
return function(kinds)
  for _, class in ipairs(kinds) do
    local construct = endpoint.constructor(class)
    if class.kind == "null" then
      -- neap.null is both the value and, when called, the connector.
      debug.getmetatable(value.null).__call = function(_, ...) return construct(...) end
    elseif class.is_step then
      stream.sink_steps[class.kind] = construct
    else
      neap[class.kind] = construct
    end
  end
  return neap
end
