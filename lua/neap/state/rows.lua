-- The rows of one keyspace, as a step uses them. A value that is read is the step's own to change,
-- and nothing changes in the store but by `put`.
local C = require "neap.c"
local encoder = require "neap.encoder"
local event = require "neap.event"
local stored = require "neap.state.stored"

local anchor, read = encoder.anchor, stored.read

---@class neap.Rows
---@field index integer
---@field version integer
---@field migrate function|false
---@field ttl number|false
---@field expiry neap.Rows|false
---@field stage any
local Rows = {}
Rows.__index = Rows

-- The `due_through` of a keyspace once all input has ended.
Rows.END_OF_TIME = 2 ^ 60

---@param keyspace neap.Keyspace
---@return neap.Rows
function Rows.of(keyspace)
  return setmetatable({
    index = keyspace.index, version = keyspace.version or 1, migrate = keyspace.migrate or false,
    ttl = keyspace.ttl or false, expiry = keyspace.expiry and Rows.of(keyspace.expiry) or false, stage = event.stage,
  }, Rows)
end

---@param value any
---@param version integer another than the step's
---@return any
function Rows:migrated(value, version)
  if not self.migrate then error(("the value has version %d, so the step needs `migrate`"):format(version), 0) end
  value = self.migrate(value, version)
  if rawequal(value, nil) then error("`migrate` must return the state in its new shape", 0) end
  return value
end

---The row that was just loaded or has come due.
---@return any value
---@return number time
---@return number stamp
function Rows:opened()
  local stage = self.stage
  local time, stamp, version = stage.header.time, stage.header.stamp, stage.header.version
  local value = read()
  if version ~= self.version then value = self:migrated(value, version) end
  return value, time, stamp
end

---@param key string? nil for the row that `name` named
---@return any value nil if there is no row
---@return number? time
---@return number? stamp
function Rows:get(key)
  if not C.stage_load(self.stage, self.index, key, key and #key or 0) then return nil end
  return self:opened()
end

---@param key string?
---@return boolean
function Rows:has(key)
  return (C.stage_load(self.stage, self.index, key, key and #key or 0))
end

---@param key string?
---@param value any
---@param time number
---@param stamp number
function Rows:write(key, value, time, stamp)
  anchor[1] = value
  if C.stage_store(self.stage, self.index, key, key and #key or 0, time, stamp) ~= C.ENCODE_DONE then
    encoder.raise()
  end
end

---@param key string?
---@return boolean existed
function Rows:erase(key)
  return (C.stage_erase(self.stage, self.index, key, key and #key or 0))
end

---A lineage that covers this one and that of the row that was just loaded.
---@param lineage integer as an event's context has it
---@return integer
function Rows:add_lineage(lineage)
  return (C.stage_add_lineage(self.stage, lineage))
end

---Names a row of a timed keyspace, for the calls that follow with no key.
---@param due number
---@param key string
---@param suffix string
function Rows:name(due, key, suffix)
  C.stage_name_row(self.stage, key, #key, due, suffix, #suffix)
end

---@return number
function Rows:now()
  return tonumber(self.stage.task.news.now_ms) --[[@as number]]
end

---Sets a row that does nothing but fire.
---@param due number
---@param key string
---@param suffix string
function Rows:set_timer(due, key, suffix)
  self:name(due, key, suffix)
  self:write(nil, true, 0, self.stage.context.source_time)
end

---With a `ttl`, a row's stamp is when it last changed. Its one timer moves on only when it fires.
---@param key string
---@param value any
---@param time number
function Rows:put(key, value, time)
  local expiry = self.expiry
  local changed_at = expiry and self:has(key) and self.stage.header.stamp or 0
  self:write(key, value, time, changed_at)
  if not expiry or not (changed_at == 0 or self.stage.row_changed) then return end
  self:write(key, value, time, self:now())
  if changed_at == 0 then expiry:set_timer(self:now() + self.ttl, key, "") end
end

---When a row's timer fires.
---@param key string
---@return boolean expired
function Rows:expire(key)
  if not self:has(key) then return false end
  local due = self.stage.header.stamp + self.ttl
  if due <= self.stage.due then return self:erase(key) end
  local expiry = self.expiry --[[@as neap.Rows]]
  expiry:set_timer(due, key, "")
  return false
end

---@return number
function Rows:due_through()
  return (C.stage_due_through(self.stage, self.index))
end

---The latest due time for which the current event comes too late.
---@return number
function Rows:late_through()
  return (C.stage_late_through(self.stage, self.index))
end

return Rows
