-- The C functions that server/script/ffi.h declares.
local ffi = require "ffi"

ffi.cdef(require "neap.declarations")

---@type table<string, any>
local C = ffi.C
return C
