-- neap.json
local C = require "neap.c"
local copy = require "neap.copy"
local encoder = require "neap.encoder"
local exact = require "neap.exact"
local ffi = require "ffi"
local lazy = require "neap.lazy"

local anchor, state = encoder.anchor, encoder.state
local scanner = ffi.gc(C.json_scanner_new(), C.json_scanner_free)
local text = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]
local problem = ffi.new "error" --[[@as any]]

local json = { null = lazy.null }

---The value that JSON text holds. It keeps its order and spelling, and outlives the event.
---@param source string
---@return any
function json.decode(source)
  if type(source) == "number" or exact.is(source) then source = json.encode(source) end
  if type(source) ~= "string" then error("neap.json.decode takes a string, not a " .. type(source), 0) end
  local document = lazy.new_document()
  local found = C.document_decode(document[0], scanner, source, #source, problem)
  if found == C.FOUND_NOTHING then error(ffi.string(problem.message), 0) end
  local value = lazy.read(document, document[0], found)
  lazy.account_for(document)
  return value
end

---@param value any
---@return string
function json.encode(value)
  text.length, anchor[1] = 0, value
  local result = C.encoder_write_json(state, text, false)
  if result == C.ENCODE_NEEDS_LUA then
    anchor[1] = copy.converted(value)
    text.length = 0
    result = C.encoder_write_json(state, text, true)
  end
  if result ~= C.ENCODE_DONE then encoder.raise() end
  return ffi.string(text.data, text.length)
end

return json
