-- neap.counter: a total that only rises.
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local class = require "neap.lib.class"
local metric = require "neap.lib.metric"

local methods = {}
local Counter = class("counter", methods)

for _, name in ipairs { "inc", "add" } do
  local owner = "counter:" .. name
  methods[name] = function(self, amount, labels)
    local state = Counter:state(self, name)
    amount, labels = metric.step(amount, labels, owner)
    if amount < 0 then arguments.refuse(amount, owner, "amount", "0 or more") end
    C.metric_add(metric.series(state, labels, owner), amount)
  end
end

return metric.constructor(Counter, C.METRIC_COUNTER, { help = "text" })
