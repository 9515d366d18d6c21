-- neap.histogram: how many values fell in each bucket.
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local class = require "neap.lib.class"
local metric = require "neap.lib.metric"

local methods = {}
local Histogram = class("histogram", methods)

---@param number number
---@param labels table?
function methods:observe(number, labels)
  local state = Histogram:state(self, "observe")
  number = arguments.number(number, "histogram:observe", "value")
  C.metric_observe(metric.series(state, labels, "histogram:observe"), number)
end

return metric.constructor(Histogram, C.METRIC_HISTOGRAM, { help = "text", buckets = "table" })
