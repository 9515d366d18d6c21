-- Iteration over plain tables that LuaJIT gets right.
--
-- A loop that runs on the real `next` is given its own bytecode, and compiled code for that can skip
-- entries or end early (LuaJIT issues 827 and 1510). Any other function keeps the general bytecode.
local next = next

local iterate = {}

---@param t table
---@param key any
---@return any key
---@return any value
function iterate.step(t, key)
  local found, item = next(t, key)
  return found, item
end

---@param t table
---@return function
---@return table
---@return nil
function iterate.pairs(t)
  return iterate.step, t, nil
end

return iterate
