-- The objects on which a script calls steps: streams, tables, and the halves of a two-part step.
local options = require "neap.options"

---@class neap.Handle
---@field node neap.Node

---@class neap.HandleClass
---@field methods table<string, function>
---@field new fun(node: neap.Node, fields: table?): any
---@field is fun(v: any): boolean
---@field node_of fun(self: any, step: string): neap.Node

---@param noun string
---@param advice table<string, string> for steps that users look for here, and that are elsewhere
---@return neap.HandleClass
local function class(noun, advice)
  local methods = {}
  local metatable = {
    __index = function(_, name)
      if methods[name] then return options.guard_arguments(methods[name], ":" .. name) end
      local remedy = advice[name] or options.suggest(name, methods)
      error(("%s has no step %s; %s"):format(noun, options.describe(name), remedy), 0)
    end,
  }
  local function is(v) return getmetatable(v) == metatable end
  return {
    methods = methods,
    is = is,
    new = function(node, fields)
      fields = fields or {}
      fields.node = node
      return setmetatable(fields, metatable)
    end,
    node_of = function(self, step)
      if not is(self) then error(("write :%s with a colon, not .%s"):format(step, step), 0) end
      return self.node
    end,
  }
end

local AS_STREAM = "call :to_stream() first"

local handles = {
  Stream = class("a stream", { group_by = "use :key_by", to_stream = "it is a stream already" }),
  Table = class("a table", { to = AS_STREAM, each = AS_STREAM, window = AS_STREAM, processor = AS_STREAM,
    reduce = "call :group_by first" }),
  Windowed = class("a window", {}),
  Grouped = class("a grouped table", {}),
}

---@param f any
---@param step string
---@return function
function handles.step_function(f, step)
  return (options.read(f, "function", "the function of :" .. step))
end

return handles
