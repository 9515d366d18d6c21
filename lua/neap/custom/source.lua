-- Calls the `read` and `ack` of a neap.source, in the turns that server/custom/source_desk.c gives them.
local C = require "neap.c"
local ffi = require "ffi"
local host = require "neap.custom.host"
local json = require "neap.json"
local lazy = require "neap.lazy"
local options = require "neap.options"
local stored = require "neap.state.stored"
local value = require "neap.value"

local MOST_BYTES = 2 ^ 30

---Decoded for each call, so that one which fails cannot have changed it.
---@param desk any
---@return any
local function position_on(desk)
  if desk.position.length == 0 then return nil end
  local may_hold_objects = desk.position.data[0] > C.VALUE_DIGITS
  local read = may_hold_objects and stored.reader_into(lazy.new_document()) or nil
  return (stored.read_bytes(desk.position.data, desk.position.length, read))
end

---@param out any
---@param item any
---@param format string
---@return string? problem
local function encode_record(out, item, format)
  if type(item) ~= "string" and (format == "json" or format == "jsonl") then
    local ok, text = pcall(json.encode, item)
    if not ok then return text end
    item = text
  end
  if type(item) ~= "string" then
    return ("in the format %s, an event must be a string, not %s"):format(format, options.describe(item))
  end
  if out.capacity - out.length <= #item then C.buffer_grow(out, #item) end
  ffi.copy(out.data + out.length, item, #item)
  out.length = out.length + #item
  return nil
end

---@param events any a batch
---@param list any[]
---@param format string
local function add_events(events, list, format)
  local data, encode = events.data, format == "auto" and host.encode or encode_record
  for i = 1, #list do
    local start, item = data.length, list[i]
    local problem = rawequal(item, nil) and "the list has a nil here" or encode(data, item, format)
    C.batch_add(events, start, data.length - start, 0, 0)
    if problem then C.batch_reject_last(events, problem) end
    if data.length > MOST_BYTES then error("`read` has returned over 1 GiB; return less at a time", 0) end
  end
end

---@param desk any
---@param format string
---@param list any these two are what `read` returned
---@param position any
---@return boolean has_ended
local function take_result(desk, format, list, position)
  host.raise_if_failed(list, position)
  if rawequal(list, nil) then return true end
  if type(list) ~= "table" or (#list == 0 and value.next(list) ~= nil) then
    error(("`read` must return a list of events, or nothing at the end, not %s")
      :format(type(list) == "table" and "an object" or options.describe(list)), 0)
  end
  if not rawequal(position, nil) then
    host.encode_position(desk.position, position)
  elseif #list > 0 and desk.position.length > 0 then
    error("`read` must return the next position after its events, or they would be read again", 0)
  end
  add_events(desk.events, list, format)
  return false
end

---@param endpoint neap.Endpoint
---@param runner lightuserdata
return function(endpoint, runner)
  local desk, functions, has_ended = C.source_desk_of(runner), endpoint.own_functions, false
  while true do
    local turn = C.source_await_turn(runner, has_ended)
    if turn == C.TURN_LEAVE then return end
    if turn == C.TURN_ACK then
      host.raise_if_failed(host.about_to_call(functions.ack)(position_on(desk)))
    else
      has_ended = take_result(desk, endpoint.format, host.about_to_call(functions.read)(position_on(desk)))
    end
  end
end
