-- neap.gauge: a number that rises and falls.
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local class = require "neap.lib.class"
local metric = require "neap.lib.metric"

local methods = {}
local Gauge = class("gauge", methods)

---@param number number
---@param labels table?
function methods:set(number, labels)
  local state = Gauge:state(self, "set")
  number = arguments.number(number, "gauge:set", "value")
  C.metric_set(metric.series(state, labels, "gauge:set"), number)
end

for name, sign in pairs { inc = 1, add = 1, dec = -1 } do
  local owner = "gauge:" .. name
  methods[name] = function(self, amount, labels)
    local state = Gauge:state(self, name)
    amount, labels = metric.step(amount, labels, owner)
    C.metric_add(metric.series(state, labels, owner), sign * amount)
  end
end

return metric.constructor(Gauge, C.METRIC_GAUGE, { help = "text" })
