-- Places errors in the script: a report names the user's line and none of neap's own.
local exact = require "neap.exact"
local util = require "jit.util"

local mistake = {}

---@class neap.Place
---@field script string
---@field line integer

---@class neap.Mistake: neap.Place
---@field message string without the place

---Chunks that hold the user's code have names that start with "@". Their short names may be cut.
---@type table<string, string>
local scripts = {}

---@param chunk function a loaded file
function mistake.register(chunk)
  local info = debug.getinfo(chunk, "S")
  scripts[info.short_src] = info.source:sub(2)
end

---The innermost running line of the user's code.
---@return neap.Place?
function mistake.here()
  for level = 2, 200 do
    local info = debug.getinfo(level, "Sl")
    if not info then return nil end
    if info.source:byte() == 64 then return { script = info.source:sub(2), line = info.currentline } end
  end
  return nil
end

---@param f function
---@param position integer
---@return integer?
local function opcode(f, position)
  local instruction = util.funcbc(f, position)
  return instruction and instruction % 256
end

local TAIL_CALLS = {
  [opcode(function(f) return f() end, 2)] = true,
  [opcode(function(f) return f(f()) end, 4)] = true,
}

---A function that ended in a tail call has left the stack. If it has only one, that is the line.
---@param f function
---@return neap.Place?
function mistake.last_line_of(f)
  local info = debug.getinfo(f, "S")
  if info.source:byte() ~= 64 then return nil end
  local lines, position = {}, 1
  while opcode(f, position) do
    if TAIL_CALLS[opcode(f, position)] then lines[#lines + 1] = util.funcinfo(f, position).currentline end
    position = position + 1
  end
  return { script = info.source:sub(2), line = #lines == 1 and lines[1] or info.linedefined }
end

local HINTS = {
  ["global 'io'"] = "scripts have no `io`: use neap.read_file, a connector, or print",
  ["global 'neap'"] = 'start the script with: local neap = require "neap"',
  ["field 'getenv'"] = "use neap.env",
  ["field 'execute'"] = "scripts cannot run commands",
  ["global 'utf8'"] = "use neap.utf8",
  ["method 'split'"] = "use neap.split(text, separator)",
}

---Lua's own words for neap.null and for long integers mean nothing to a script's author.
---@param message string
---@return string
local function with_hint(message)
  local hint = HINTS[message:match "^attempt to %a+ (%a+ '%w+') %(a nil value%)$"]
  if message:find "^attempt to .*userdata" or message:find "^invalid value %(userdata%)" then
    hint = "a null in an array, or from `pairs`, is neap.null, which is a userdata"
  end
  local name = message:match "^bad argument #%d+ to '(%a+)' %(cannot convert 'struct %d+' to 'u?int64_t'%)$"
  if name then return ("bit.%s cannot take an integer of 15 digits or more; use %% and /"):format(name) end
  return hint and message .. "; " .. hint or message
end

---@param raised any
---@return string
local function text_of(raised)
  local class = getmetatable(raised)
  if type(raised) == "table" and not (type(class) == "table" and class.__tostring) then
    local ok, text = pcall(require("neap.json").encode, raised)
    if ok then return text end
  end
  local ok, text = pcall(exact.to_text, raised)
  return ok and type(text) == "string" and text or "an error with no message"
end

---@type table
local raised_again = {}

---Raises what an inner handler caught, so that the next one gives it as it is.
---@param caught neap.Mistake
function mistake.raise_again(caught)
  raised_again = caught
  error(caught, 0)
end

---The handler for xpcall. `script` is "" if no line of the user's was running.
---@param raised any
---@return neap.Mistake
function mistake.catch(raised)
  if rawequal(raised, raised_again) then return raised end
  local message = text_of(raised):gsub("^neap[%w_.]*:%d+: ", "")
  local place = mistake.here() or { script = "", line = 0 }
  local short_name, line, rest = message:match "^(.-):(%d+): (.*)$"
  if scripts[short_name] then
    place, message = { script = scripts[short_name], line = tonumber(line) --[[@as integer]] }, rest
  end
  return { script = place.script, line = place.line, message = with_hint(message) }
end

---@param place neap.Place
---@return string
function mistake.describe(place)
  return place.line > 0 and ("%s:%d"):format(place.script, place.line) or place.script
end

---Raises an error that belongs to a line other than the running one.
---@param place neap.Place
---@param message string
function mistake.raise_at(place, message)
  scripts[place.script] = scripts[place.script] or place.script
  error(("%s:%d: %s"):format(place.script, place.line, message), 0)
end

return mistake
