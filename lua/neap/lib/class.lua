-- Objects for scripts. Each is an empty userdata, so its state is out of their reach, and `neap.copy` passes it on.
local arguments = require "neap.lib.arguments"
local options = require "neap.options"

---@class neap.lib.Class
---@field name string
---@field states table<userdata, table>
---@field prototype userdata
local Class = {}
Class.__index = Class

---@param state table must not refer to the object, or neither is ever collected
---@return userdata
function Class:wrap(state)
  local object = newproxy(self.prototype)
  self.states[object] = state
  return object
end

---The state of a method's receiver.
---@param object any
---@param method string
---@return any
function Class:state(object, method)
  local state = self.states[object]
  if state then return state end
  error(("call it with a colon, as in %s:%s(...): its first argument is %s"):format(
    self.name, method, arguments.describe(object)), 0)
end

---@param name string
---@param methods table<string, function>
---@return neap.lib.Class
return function(name, methods)
  local prototype = newproxy(true)
  local metatable = getmetatable(prototype)
  metatable.__index = options.guard_names(methods, "a " .. name)
  metatable.__tostring = function() return "a " .. name end
  metatable.__metatable = name
  return setmetatable({ name = name, states = setmetatable({}, { __mode = "k" }), prototype = prototype }, Class)
end
