-- This VM's encoder (server/script/encoder.h), and the table through which it sees Lua's values.
local C = require "neap.c"
local exact = require "neap.exact"
local ffi = require "ffi"
local host = require "neap.host"
local lazy = require "neap.lazy"

-- Item 1 is the value to encode, and item 0 a message's companion; encoder_new reads the others in
-- this order. The result of a call must be tested before either is set again: without that guard,
-- the JIT could drop the first store as unused.
---@type any[]
local anchor = {
  false, lazy.null, lazy.tombstone, lazy.DOCUMENT, lazy.OBJECT, lazy.ARRAY, lazy.CLASS, "\255fields", "\255times",
  "\255name", "to_json", "to_bytes", exact.intern "100000000000000", lazy.Object,
}

local state = ffi.gc(C.encoder_new(host.address_of(anchor)), C.encoder_free)

return {
  anchor = anchor,
  state = state,
  raise = function() error(ffi.string(C.encoder_problem(state)), 0) end,
}
