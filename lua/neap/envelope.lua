-- The part of `meta` that comes from a record's envelope and from lineage (server/codec/envelope.h).
local C = require "neap.c"
local ffi = require "ffi"
local lazy = require "neap.lazy"

---@class neap.Correlation the queued events that an event was made from
---@field source string the queue's name
---@field start string the first one's eid
---@field end string the last one's
---@field units integer how many
---@field others neap.Correlation[]? the same for each further queue

local reader = ffi.new "value_reader" --[[@as any]]
local field = ffi.new "header_field" --[[@as any]]
local span = ffi.new "lineage_span" --[[@as any]]
local eid_room = ffi.new "eid_text"

---@param bytes any
---@param length integer
local function start_reading(bytes, length)
  reader.at, reader["end"], reader.damaged = bytes, bytes + length, false
end

---@param eid any
---@return string
local function eid_text(eid)
  return (ffi.string(C.eid_format(eid, eid_room), C.EID_LENGTH))
end

---@return neap.Correlation?
local function next_correlation()
  if not C.lineage_next(reader, span) then return nil end
  local start = eid_text(span.first_eid)
  return {
    source = ffi.string(span.queue, span.queue_length), units = tonumber(span.units),
    start = start, ["end"] = span.last_eid == span.first_eid and start or eid_text(span.last_eid),
  }
end

---@return neap.Correlation?
local function read_correlation()
  local first = next_correlation()
  if not first or reader.at == reader["end"] then return first end
  first.others = {}
  for other in next_correlation do table.insert(first.others, other) end
  return first
end

---@param meta neap.Meta
---@param facts any an envelope
local function add_to(meta, facts)
  if facts.headers_length > 0 then
    start_reading(facts.headers, facts.headers_length)
    while C.headers_next(reader, field) do
      local name = ffi.string(field.name, field.name_length)
      meta.headers[name] = field.value == nil and lazy.null or ffi.string(field.value, field.value_length)
    end
  end
  if facts.lineage_length == 0 then return end
  start_reading(facts.lineage, facts.lineage_length)
  meta.correlation = read_correlation()
  -- A record's own lineage is just its eid.
  meta.eid = facts.eid ~= 0 and meta.correlation.start or nil
end

return { add_to = add_to }
