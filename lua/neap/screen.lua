-- Looks at input that a source can still turn away, before any step sees it.
local C = require "neap.c"
local event = require "neap.event"
local ffi = require "ffi"
local kit = require "neap.kit"
local mistake = require "neap.mistake"

local screen = {}

local NOTES, BYTES = ffi.typeof "const notes *", ffi.typeof "const char *"
local cursor, note = ffi.new "size_t[1]", ffi.new "note[1]" --[[@as any]]

local AnyCase = {
  __index = function(self, name) return type(name) == "string" and rawget(self, name:lower()) or nil end,
}

---@param list lightuserdata notes with keys in lower case; the values of equal ones are joined
---@return table<string, string>
local function table_of(list)
  local notes, members = ffi.cast(NOTES, list), {}
  cursor[0] = 0
  while C.notes_next(notes, cursor, note) do
    local name, text = ffi.string(note[0].key), ffi.string(note[0].value, note[0].length)
    members[name] = members[name] and members[name] .. ", " .. text or text
  end
  return setmetatable(members, AnyCase)
end

---Calls the function among a source's options. Raises a message that names the place of an error.
---@param program neap.Program
---@param text lightuserdata
---@param length integer
---@param list lightuserdata
---@return boolean
function screen.verify(program, text, length, list)
  local source = assert(program.source)
  local f = source.endpoint.functions.verify
  event.stage.step = source.id
  local ok, result = xpcall(f, mistake.catch, ffi.string(ffi.cast(BYTES, text), length), table_of(list))
  C.document_clear(event.stage.document)
  if ok then return not not result end
  if type(result) ~= "table" then error(result, 0) end
  local place = result.line > 0 and result or mistake.last_line_of(f) or source.place
  error(mistake.describe(place) .. ": " .. result.message, 0)
end

---@param program neap.Program
---@return string? reason
local function first_problem(program)
  local stage, document, convert = event.stage, event.document, program.convert
  local task, record_type = stage.task, assert(program.source).endpoint.type
  local as_bytes = record_type ~= nil and record_type.from_bytes ~= nil
  while task.next < task.count do
    local found = C.stage_try_record(stage, as_bytes)
    if found == C.FOUND_NOTHING then return ffi.string(stage.problem.message) end
    if convert then convert((kit.read(document, document[0], found))) end
    task.next = task.next + 1
  end
  return nil
end

---Decodes the records of the stage's stand-in task, and stops at the first bad one.
---@param program neap.Program
---@return boolean
---@return string? reason
function screen.try_records(program)
  event.stage.step = assert(program.source).id
  local _, problem = xpcall(first_problem, mistake.catch, program)
  C.document_clear(event.stage.document)
  return problem == nil, type(problem) == "table" and problem.message or problem --[[@as string?]]
end

return screen
