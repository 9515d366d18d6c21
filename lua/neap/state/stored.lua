-- Builds Lua values from the encoding of state and messages (server/state/value_format.h).
local C = require "neap.c"
local event = require "neap.event"
local ffi = require "ffi"
local lazy = require "neap.lazy"
local new_table = require "table.new"

local read_plain = lazy.read
local scanner = ffi.gc(C.json_scanner_new(), C.json_scanner_free)
local TOMBSTONE, TABLE, MARKED_ARRAY = C.FOUND_TOMBSTONE, C.FOUND_TABLE, C.FOUND_MARKED_ARRAY
local RECORD, PATCHED, TIME = C.FOUND_RECORD, C.FOUND_PATCHED, C.FOUND_TIME

local stored = {}

---@type any
local reader

---@param stage any
function stored.attach(stage)
  reader = stage.values
end

---A worker makes one, whose upvalues are then constants to the JIT.
---@param document neap.Document takes the decoded objects
---@return fun(): any, boolean?
local function reader_into(document)
  local state = document[0]
  local read_other

  ---@return any value
  ---@return boolean? is_time
  local function read()
    local found = C.value_next(reader, state, scanner)
    if found < TOMBSTONE then return (read_plain(document, state, found)) end
    return read_other(found)
  end

  -- Most tables are small, and a loop over their members would cut the step's trace in pieces.

  ---@param made table
  ---@param count integer
  local function read_items(made, count)
    if count > 0 then made[1] = read() else return end
    if count > 1 then made[2] = read() else return end
    if count > 2 then made[3] = read() else return end
    if count > 3 then made[4] = read() else return end
    if count == 4 then return end
    for i = 5, count do made[i] = read() end
  end

  ---@param made table
  ---@param count integer
  local function read_pairs(made, count)
    if count > 0 then made[read()] = read() else return end
    if count > 1 then made[read()] = read() else return end
    if count > 2 then made[read()] = read() else return end
    if count > 3 then made[read()] = read() else return end
    if count > 4 then made[read()] = read() else return end
    if count > 5 then made[read()] = read() else return end
    if count == 6 then return end
    for _ = 7, count do made[read()] = read() end
  end

  ---A record whose type the script no longer has keeps its fields, their order and its name.
  ---@param record table
  ---@param name string
  ---@param count integer
  ---@return table
  local function read_unknown_record(record, name, count)
    local fields, times = {}, {}
    for position = 1, count do
      local field = read()
      record[field], times[field] = read()
      fields[field] = position
    end
    return setmetatable(record, { ["\255name"] = name, ["\255fields"] = fields, ["\255times"] = times })
  end

  ---@param found integer
  ---@return any value
  ---@return boolean? is_time
  function read_other(found)
    if found == TOMBSTONE then return lazy.tombstone end
    if found == TIME then return read(), true end
    if found ~= TABLE and found ~= MARKED_ARRAY and found ~= RECORD and found ~= PATCHED then
      error("the stored state is damaged", 0)
    end
    local item_count, pair_count = state.length, state.key_length
    local made = found == PATCHED and read() or new_table(item_count, pair_count)
    local name = found == RECORD and read()
    local record_type = name and require("neap.record").named(name)
    if found == MARKED_ARRAY then made[lazy.DOCUMENT] = true end
    read_items(made, item_count)
    if name and not record_type then return (read_unknown_record(made, name, pair_count)) end
    read_pairs(made, pair_count)
    return record_type and setmetatable(made, record_type) or made
  end

  return read
end

local read = reader_into(event.document)
stored.read, stored.reader_into = read, reader_into

---The value in some encoded bytes, which must outlive the call.
---@param bytes any
---@param length integer
---@param other (fun(): any)? from stored.reader_into, for a value that is to outlast the event
---@return any
function stored.read_bytes(bytes, length, other)
  reader.at, reader.damaged = bytes, false
  reader["end"] = reader.at + length
  return ((other or read)())
end

---The value of a whole row, outside any stage. It lasts until the next call.
---@param row string
---@return any
function stored.read_row(row)
  reader = ffi.new "value_reader"
  C.document_clear(event.document[0])
  C.value_open_row(reader, row, #row, ffi.new "row_header")
  return (read())
end

return stored
