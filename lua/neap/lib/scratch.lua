-- Where C functions put their results for this VM. Take a result before any script code can run.
local ffi = require "ffi"
local C = require "neap.c"

local KEEP_BYTES = 256 * 1024

local out = ffi.gc(ffi.new "buffer", C.buffer_free) ---@type any
local err = ffi.new "error" ---@type any

local scratch = { err = err }

---The buffer, emptied.
---@return ffi.cdata*
function scratch.buffer()
  out.length = 0
  return out
end

---@param text string
function scratch.append(text)
  if out.capacity - out.length <= #text then C.buffer_grow(out, #text) end
  ffi.copy(out.data + out.length, text, #text)
  out.length = out.length + #text
end

---What the buffer holds.
---@return string
function scratch.take()
  local text = out.length > 0 and ffi.string(out.data, out.length) or ""
  if out.capacity > KEEP_BYTES then C.buffer_free(out) end
  return text
end

---What the last failed call wrote to `scratch.err`.
---@return string
function scratch.message()
  return ffi.string(err.message)
end

---The text with each registered secret hidden.
---@param text string
---@return string
function scratch.redacted(text)
  C.secret_redact(scratch.buffer(), text, #text)
  return scratch.take()
end

return scratch
