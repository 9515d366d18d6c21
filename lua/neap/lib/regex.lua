-- neap.regex: PCRE2 patterns. Each operation is both `regex.NAME(text, pattern, ...)` and `compiled:NAME(text, ...)`.
local string_buffer = require "string.buffer"
local Program = require "neap.lib.regex_program"
local arguments = require "neap.lib.arguments"
local class = require "neap.lib.class"
local memo = require "neap.lib.memo"
local template = require "neap.lib.regex_template"
local value = require "neap.value"

---@type table<string, fun(program: neap.lib.Program, text: string, owner: string, a: any, b: any): ...>
local operations = {}

function operations.test(program, text)
  return program:search(program:subject(text), 0, false) ~= nil
end

function operations.match(program, text)
  return program:search(program:subject(text), 0, false) and program:captures(text)
end

function operations.extract(program, text, owner)
  if #program.names == 0 then arguments.refuse(program.source, owner, "pattern", "one with (?<name>...) groups") end
  return program:search(program:subject(text), 0, false) and program:named(text, {})
end

function operations.find(program, text, owner, from)
  from = from == nil and 1 or arguments.integer(from, owner, "from")
  local offset = math.max(from < 0 and #text + from or from - 1, 0)
  if offset > #text then return nil end
  local subject = program:subject(text)
  while program.is_utf8 and bit.band(subject:byte(offset + 1) or 0, 0xc0) == 0x80 do offset = offset + 1 end
  local start, stop = program:search(subject, offset, false)
  if not start then return nil end
  return start + 1, stop
end

function operations.gmatch(program, text)
  local subject, start, stop = program:subject(text), -1, 0 ---@type string, integer?, integer
  return function()
    if start then start, stop = program:search(subject, stop, start == stop) end
    if start then return program:values(text) end
  end
end

function operations.all(program, text)
  local found, count, subject = {}, 0, program:subject(text)
  local start, stop = program:search(subject, 0, false)
  while start do
    count = count + 1
    found[count] = program.groups == 0 and text:sub(start + 1, stop) or program:captures(text)
    start, stop = program:search(subject, stop, start == stop)
  end
  return value.array(found)
end

function operations.replace(program, text, owner, replacement, limit)
  limit = arguments.limit(limit, owner)
  local pieces = type(replacement) ~= "function"
    and template.read(arguments.text(replacement, owner, "replacement"), program, owner)
  local subject = program:subject(text)
  local start, stop = program:search(subject, 0, false)
  if not start then return text end
  local out, copied = string_buffer.new(), 0
  while start do
    out:put(text:sub(copied + 1, start))
    if pieces then
      template.write(out, pieces, program, text)
    else
      out:put(arguments.text(replacement(program:values(text)) or text:sub(start + 1, stop), owner, "replacement()"))
    end
    copied, limit = stop, limit - 1
    if limit == 0 then break end
    start, stop = program:search(subject, stop, start == stop)
  end
  return out:put(text:sub(copied + 1)):tostring()
end

function operations.split(program, text, owner, limit)
  limit = arguments.limit(limit, owner)
  local pieces, count, taken, subject = {}, 1, 0, program:subject(text)
  while count < limit do
    -- An empty match cuts only between characters of a piece.
    local start, stop = program:search(subject, taken, true)
    if not start or start == #text then break end
    pieces[count], count, taken = text:sub(taken + 1, start), count + 1, stop
  end
  pieces[count] = text:sub(taken + 1)
  return value.array(pieces)
end

local TAKES_FLAGS = { test = true, match = true, extract = true, gmatch = true, all = true }

local regex, methods = {}, {}
local Regex = class("regex", methods)

local programs_with = memo(function(flags)
  return memo(function(source, owner) return Program.new(source, flags, owner) end)
end)

---@param pattern any text, or a compiled regex
---@param flags any
---@param owner string
---@return neap.lib.Program
local function program_of(pattern, flags, owner)
  local compiled = type(pattern) == "userdata" and Regex.states[pattern]
  if compiled then
    if flags ~= nil then arguments.refuse(flags, owner, "flags", "nil for a compiled regex") end
    return compiled
  end
  flags = flags == nil and "" or arguments.text(flags, owner, "flags")
  return programs_with(flags)(arguments.text(pattern, owner, "pattern"), owner)
end

for name, operation in pairs(operations) do
  local owner, method_owner, takes_flags = "neap.regex." .. name, "regex:" .. name, TAKES_FLAGS[name]
  regex[name] = function(text, pattern, a, b)
    text = arguments.text(text, owner, "text")
    return operation(program_of(pattern, takes_flags and a or nil, owner), text, owner, a, b)
  end
  methods[name] = function(self, text, a, b)
    local program = Regex:state(self, name)
    if takes_flags then program_of(self, a, method_owner) end
    return operation(program, arguments.text(text, method_owner, "text"), method_owner, a, b)
  end
end

---@param pattern string
---@param flags string?
---@return userdata
function regex.compile(pattern, flags)
  return Regex:wrap(program_of(pattern, flags, "neap.regex.compile"))
end

-- White space is escaped too, for the sake of the x flag.
local ESCAPES = {}
for byte = 0, 127 do
  local char = string.char(byte)
  if char:find "[%c]" then
    ESCAPES[byte] = ("\\x%02x"):format(byte)
  elseif char:find "[^%w_]" then
    ESCAPES[byte] = "\\" .. char
  end
end

---@param text string
---@return string pattern one that matches just that text
function regex.escape(text)
  text = arguments.text(text, "neap.regex.escape", "text")
  local out = string_buffer.new()
  for i = 1, #text do out:put(ESCAPES[text:byte(i)] or text:sub(i, i)) end
  return out:tostring()
end

return setmetatable(regex, { __call = function(_, pattern, flags) return regex.compile(pattern, flags) end })
