-- Iteration over plain tables that LuaJIT gets right.
--
-- A loop that runs on the real `next` is given its own bytecode, and compiled code for that can skip
-- entries or end early (LuaJIT issues 827 and 1510). Any other function keeps the general bytecode.
--
-- Compiled code for the call that ends an iteration can cut a pointer to 32 bits: with no register
-- free, the x86-64 backend may swap that call's two results, and older versions do so with a narrow
-- instruction (ra_destpair in lj_asm.c). A C call and a check just after it leave registers free.
local ffi = require "ffi"

ffi.cdef "int abs(int);"

local abs, next, rawequal = ffi.C.abs, next, rawequal

local iterate = {}

---@param t table
---@param key any
---@return any key
---@return any value
function iterate.step(t, key)
  local found, item = next(t, key)
  if rawequal(found, nil) and abs(0) ~= 0 then return nil end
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
