-- Deep copies. A decoded object is copied as text and nodes, so it keeps its order and its spelling.
local C = require "neap.c"
local lazy = require "neap.lazy"
local new_table = require "table.new"

local getmetatable, rawget, setmetatable, type = debug.getmetatable, rawget, setmetatable, type
local step = require("neap.iterate").step
local DOCUMENT, OBJECT, ARRAY, CLASS = lazy.DOCUMENT, lazy.OBJECT, lazy.ARRAY, lazy.CLASS

local copy = {}

-- Deeper than this, a value may hold itself, and tables are remembered as they are copied.
local TRUSTED_DEPTH = 32
local MAX_DEPTH = 2 * C.JSON_MAX_DEPTH

---The state of one copy.
---@class neap.CopyJob
---@field shared neap.Document|false objects of this document are copied within it
---@field own neap.Document|false where all others go, made when first needed
---@field seen table<table, table>|false
---@field convert boolean whether `to_json` methods are applied
---@field too_deep boolean

---@param job neap.CopyJob
---@param source neap.Document
---@return neap.Document
local function target_for(job, source)
  if source == job.shared then return source end
  job.own = job.own or lazy.new_document()
  return job.own --[[@as neap.Document]]
end

local copy_table

---@param job neap.CopyJob
---@param item any
---@param depth integer
---@return any
local function copy_item(job, item, depth)
  if type(item) ~= "table" then return item end
  local class = job.convert and getmetatable(item)
  local to_json = class and rawget(rawget(class, CLASS) or class, "to_json")
  if type(to_json) == "function" then
    item = to_json(item)
    if item == nil then error("to_json returned nothing", 0) end
    if type(item) ~= "table" then return item end
  end
  return job.seen and job.seen[item] or copy_table(job, item, depth + 1)
end

---@param job neap.CopyJob
---@param original table
---@param depth integer
---@return table
local function copy_object(job, original, depth)
  local source = rawget(original, DOCUMENT)
  local target = target_for(job, source)
  local state = target[0]
  local first = state.slot_count + 1
  local handle = C.document_copy(state, source[0], rawget(original, OBJECT))
  if handle == 0 then lazy.stale() end
  local made = lazy.new_object(target, handle)
  if job.seen then job.seen[original] = made end
  local last = state.slot_count
  -- Filled in order first, which keeps the slots in the array part that C reads quickly.
  for slot = first, last do target[slot] = source[state.copied_slots[slot]] end
  for slot = first, last do target[slot] = copy_item(job, target[slot], depth) end
  return made
end

---@param job neap.CopyJob
---@param original table
---@return table
local function start_array(job, original)
  local made, source = new_table(#original, 2), rawget(original, DOCUMENT)
  made[DOCUMENT] = true
  if source ~= true then
    local target = target_for(job, source)
    made[DOCUMENT], made[ARRAY] = target, C.document_copy(target[0], source[0], rawget(original, ARRAY))
  end
  return made
end

---@param job neap.CopyJob
---@param original table
---@param depth integer
---@return table
function copy_table(job, original, depth)
  if depth > MAX_DEPTH then error(("cannot copy a value that is nested more than %d deep"):format(MAX_DEPTH), 0) end
  job.too_deep = job.too_deep or (depth > TRUSTED_DEPTH and not job.seen)
  if job.too_deep then return original end
  local made
  if rawget(original, OBJECT) then
    made = copy_object(job, original, depth)
  else
    made = rawget(original, DOCUMENT) and start_array(job, original) or {}
    if job.seen then job.seen[original] = made end
  end
  for key, item in step, original do
    if not (rawequal(key, DOCUMENT) or rawequal(key, OBJECT) or rawequal(key, ARRAY)) then
      rawset(made, key, copy_item(job, item, depth))
    end
  end
  local class = getmetatable(original)
  if class ~= getmetatable(made) then setmetatable(made, class) end
  return made
end

---@param original any
---@param shared neap.Document|false
---@param convert boolean
---@return any
local function run(original, shared, convert)
  if type(original) ~= "table" then return original end
  local job = { shared = shared, own = false, seen = false, convert = convert, too_deep = false }
  local made = copy_item(job, original, 0)
  if job.too_deep then
    job.seen, job.too_deep = {}, false
    made = copy_item(job, original, 0)
  end
  if job.own then lazy.account_for(job.own) end
  return made
end

---A copy that outlives its event.
---@generic T
---@param original T
---@return T
function copy.lasting(original)
  return run(original, false, false)
end

---A cheaper copy, which lasts only as long as the event that `document` holds.
---@generic T
---@param original T
---@param document neap.Document
---@return T
function copy.within(original, document)
  return run(original, document, false)
end

---A copy in which each table with a `to_json` method has been replaced by that method's result.
---@param original any
---@return any
function copy.converted(original)
  return run(original, false, true)
end

return copy
