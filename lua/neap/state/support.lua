-- Adds to the kit (lua/neap/kit.lua) what the builders of steps with state share.
local C = require "neap.c"
local copy = require "neap.copy"
local encoder = require "neap.encoder"
local event = require "neap.event"
local failure = require "neap.failure"
local ffi = require "ffi"
local graph = require "neap.graph"
local keys = require "neap.state.keys"
local kit = require "neap.kit"
local mistake = require "neap.mistake"
local replay = require "neap.replay"
local stored = require "neap.state.stored"
local timers = require "neap.state.timers"
local value = require "neap.value"

local tombstone = value.tombstone

kit.timer_id_key = timers.id_key

---@return number
function kit.checkpoint_interval()
  return graph.settings and graph.settings.checkpoint or 1000
end

---@param rows neap.Rows
---@param key string
---@return table
function kit.open_state(rows, key)
  local state = rows:get(key) or {}
  if type(state) ~= "table" then error("`migrate` must return a table, since this step's state is one", 0) end
  return state
end

---An empty table is no state, and takes no room.
---@param rows neap.Rows
---@param key string
---@param state table
function kit.save_state(rows, key, state)
  if rawequal(value.next(state), nil) then rows:erase(key) else rows:put(key, state, 0) end
end

---@param result any
---@param name string
---@return any
function kit.accumulated(result, name)
  if rawequal(result, nil) then
    error(("`%s` must return the new total, or neap.tombstone to delete it"):format(name), 0)
  end
  return result
end

---Reading a table back is far quicker than copying it.
---@param seed table
---@return fun(): table
local function table_seeder(seed)
  local bytes = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]
  encoder.anchor[1] = seed
  if C.encoder_write_value(encoder.state, bytes) ~= C.ENCODE_DONE then
    return function() return (copy.lasting(seed)) end
  end
  return function() return (stored.read_bytes(bytes.data, bytes.length)) end
end

---A function that gives a fresh accumulator, or nil if the first value is to serve.
---@param seed any
---@return (fun(): any)?
function kit.seeder(seed)
  if type(seed) == "function" then return function() return (kit.accumulated(seed(), "seed")) end end
  if type(seed) == "table" then return table_seeder(seed) end
  return not rawequal(seed, nil) and function() return seed end or nil
end

---@param total any nil or a tombstone if there is none yet
---@param item any
---@param seed (fun(): any)?
---@param add function
---@return any
function kit.fold(total, item, seed, add)
  if rawequal(total, nil) or rawequal(total, tombstone) then
    if not seed then return item end
    total = seed()
  end
  return (kit.accumulated(add(total, item), "add"))
end

---Makes the current event a window's result.
---@param start number
---@param finish number
---@param source_time number
function kit.enter_window(start, finish, source_time)
  local context = event.stage.context
  context.has_window, context.window_start, context.window_end = true, start, finish
  context.time, context.source_time, context.is_stamped = finish - 1, source_time, false
end

---The bytes that a value counts for: a string's own, or those of its JSON.
---@param item any
---@return integer
function kit.size_of(item)
  return #(type(item) == "string" and item or require("neap.json").encode(item))
end

---What a table step's function returned, as a row or a tombstone.
---@param ... any
---@return any
function kit.row_from(...)
  local row = kit.required(...)
  if rawequal(row, nil) then return tombstone end
  return row
end

---@param key any
---@return string?
function kit.optional_key(key)
  if rawequal(key, nil) or rawequal(key, value.null) then return nil end
  return (keys.text(key))
end

---@param f function
---@param left any nil if there is no row
---@param right any
---@param given { keeps_left: boolean?, keeps_right: boolean? }
---@return any row or a tombstone
function kit.joined(f, left, right, given)
  local has_left, has_right = not rawequal(left, nil), not rawequal(right, nil)
  if has_left and (has_right or given.keeps_left) or has_right and given.keeps_right then
    return (kit.row_from(f(left, right)))
  end
  return tombstone
end

---The handler that keeps a join's copy of a table's rows up to date, if it has one.
---@param parts neap.Parts
---@param role string
---@return neap.Forward
function kit.copier(parts, role)
  local rows, context = parts.rows[role], parts.context
  if not parts.given["copies_" .. role] then return function() end end
  return function(row)
    local key = event.key or ""
    if rawequal(row, tombstone) then rows:erase(key) else rows:write(key, row, context.time, 0) end
  end
end

-- Values as they were before later steps could change them; a stack, since those steps may nest.
local snapshots = ffi.gc(ffi.new "buffer", C.buffer_free) --[[@as any]]

---Passes on a value that state has given up or changed for. If that fails, the value is the dead
---letter, and the state stays as it now is.
---@param id integer the node
---@param role string where at it the letter enters again; see lua/neap/replay.lua
---@param item any
---@param forward neap.Forward
---@param stays_unchanged boolean? no later step can change the value
function kit.pass_on_alone(id, role, item, forward, stays_unchanged)
  local stage, key, start = event.stage, event.key, snapshots.length
  local serial, undo, context = stage.mark.serial, stage.mark.undo, stage.context
  local time, is_stamped, lineage = context.time, context.is_stamped, context.lineage
  local source_time, has_window = context.source_time, context.has_window
  local window_start, window_end = context.window_start, context.window_end
  local has_snapshot = type(item) == "table" and not stays_unchanged
  encoder.anchor[1] = item
  if has_snapshot and C.encoder_write_value(encoder.state, snapshots) ~= C.ENCODE_DONE then has_snapshot = false end
  C.stage_keep(stage)
  local ok, caught = xpcall(forward, mistake.catch, item)
  local is_passed_up = not ok and (failure.is_fatal() or stage.task.state == C.TASK_NEEDS_TURN)
  if not ok and not is_passed_up then
    event.key, context.time, context.source_time, context.is_stamped = key, time, source_time, is_stamped
    context.has_window, context.window_start, context.window_end = has_window, window_start, window_end
    context.lineage = lineage
    local snapshot = has_snapshot and ffi.string(snapshots.data + start, snapshots.length - start)
    failure.report_alone(caught, replay.entry(id, role), item, snapshot)
  end
  snapshots.length, stage.mark.serial, stage.mark.undo = start, serial, undo
  if is_passed_up then mistake.raise_again(caught) end
end
