-- For `neap reset`: asks a neap.source where a time or its present end is.
local C = require "neap.c"
local ffi = require "ffi"
local host = require "neap.custom.host"

---@param endpoint neap.Endpoint
---@param to number|"latest"
---@return string position in the encoding of state
return function(endpoint, to)
  local out = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]
  host.encode_position(out, (host.about_to_call(endpoint.own_functions.seek)(to)))
  return out.length > 0 and ffi.string(out.data, out.length) or ""
end
