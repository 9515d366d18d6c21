-- The `coroutine` library as scripts have it. A call that waits inside a script's coroutine suspends
-- all those around it too, and the lane beneath them looks like the main thread.
local calls = require "neap.calls"

local create, resume, running, status = coroutine.create, coroutine.resume, coroutine.running, coroutine.status
local isyieldable = rawget(coroutine, "isyieldable")

local library = { create = create }

---@type table<thread, boolean?> those that are suspended only because they wait
local waiting = setmetatable({}, { __mode = "k" })

---@param thread thread
---@param ok boolean
---@param ... any
---@return any ...
local function wait_through(thread, ok, ...)
  if not rawequal(..., calls.WAIT) then return ok, ... end
  waiting[thread] = true
  calls.await(calls.lane --[[@as neap.Lane]])
  waiting[thread] = nil
  return wait_through(thread, resume(thread))
end

---@param thread thread
---@param ... any
---@return any ...
function library.resume(thread, ...)
  if waiting[thread] then return false, "cannot resume a coroutine that waits for a call" end
  return wait_through(thread, resume(thread, ...))
end

---@param ok boolean
---@param ... any
---@return any ...
local function unwrap(ok, ...)
  if not ok then error(..., 0) end
  return ...
end

---@param f function
---@return function
function library.wrap(f)
  local thread = create(f)
  return function(...) return unwrap(library.resume(thread, ...)) end
end

---@return boolean
local function is_in_lane()
  return calls.lane and calls.lane.thread == running()
end

---@param ... any
---@return any ...
function library.yield(...)
  if is_in_lane() then error("attempt to yield from outside a coroutine", 0) end
  return coroutine.yield(...)
end

---@return thread?
function library.running()
  if is_in_lane() then return nil end
  return (running())
end

---@return boolean
function library.isyieldable()
  return not is_in_lane() and isyieldable()
end

---@param thread thread
---@return string
function library.status(thread)
  return waiting[thread] and "normal" or status(thread)
end

return library
