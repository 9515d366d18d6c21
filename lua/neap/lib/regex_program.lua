-- Compiled patterns, and the VM's latest match. Read a match before any script code can run: that may search again.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local scratch = require "neap.lib.scratch"

-- Stands for an invalid byte while searching. It is one byte too, so offsets hold for the real text.
local SUBSTITUTE = "\26"

local matcher = ffi.gc(C.regex_matcher_new(), C.regex_matcher_free)
local spans = C.regex_matcher_spans(matcher)
local facts = ffi.new "regex_facts" ---@type any
local group_number = ffi.new "uint32_t[1]"

---@class neap.lib.Program
---@field source string
---@field code ffi.cdata*
---@field groups integer
---@field names string[]
---@field numbers integer[] the group of each name; (?J) lets groups share one
---@field is_utf8 boolean
local Program = {}
Program.__index = Program

---@param source string
---@param flags string
---@param owner string
---@return neap.lib.Program
function Program.new(source, flags, owner)
  local code = C.regex_pattern_new(source, #source, flags, facts, scratch.err)
  if code == nil then
    error(("`pattern` of %s cannot be %s: %s"):format(owner, arguments.describe(source), scratch.message()), 0)
  end
  local self = {
    source = source, code = ffi.gc(code, C.regex_pattern_free), groups = facts.groups, is_utf8 = facts.is_utf8,
    names = {}, numbers = {},
  }
  for i = 1, facts.names do
    self.names[i] = ffi.string(C.regex_pattern_name(code, i - 1, group_number))
    self.numbers[i] = group_number[0]
  end
  -- The collector cannot see C's memory, and would let patterns that events bring pile up.
  collectgarbage("step", 1 + math.floor(tonumber(facts.memory_bytes) / 1024))
  return setmetatable(self, Program)
end

---What to search in place of `text`, so that an invalid byte matches as an odd character would.
---@param text string
---@return string subject
function Program:subject(text)
  if not self.is_utf8 or C.utf8_is_valid(text, #text) then return text end
  C.unicode_mend(scratch.buffer(), text, #text, SUBSTITUTE, #SUBSTITUTE)
  return scratch.take()
end

---@param subject string
---@param offset integer bytes to skip, to the start of a character
---@param after_empty boolean the last match was empty and ended at `offset`
---@return integer? start the bytes before the match
---@return integer stop the bytes up to its end
function Program:search(subject, offset, after_empty)
  local outcome = C.regex_search(matcher, self.code, subject, #subject, offset, after_empty, scratch.err)
  if outcome == C.REGEX_FOUND then return spans[0], spans[1] end
  if outcome == C.REGEX_NOT_FOUND then return nil, 0 end
  error(("neap.regex gave up on %s in a text of %d bytes: %s; look for a repeat inside a repeat"):format(
    arguments.describe(self.source), #subject, scratch.message()), 0)
end

---@param text string
---@param number integer
---@return string? captured nil if the group took no part
local function group(text, number)
  local start = spans[2 * number]
  return start ~= C.REGEX_UNSET and text:sub(start + 1, spans[2 * number + 1]) or nil
end
Program.group = group

---Adds the named groups to `into`.
---@param text string
---@param into table
---@return table into
function Program:named(text, into)
  for i = 1, #self.names do
    local captured = group(text, self.numbers[i])
    if captured then into[self.names[i]] = captured end
  end
  return into
end

---@param text string
---@return table<integer|string, string>
function Program:captures(text)
  local captures = {}
  for number = 0, self.groups do captures[number] = group(text, number) end
  return self:named(text, captures)
end

---@param text string
---@param first integer
---@param last integer
---@return string|false ...
local function groups_from(text, first, last)
  if first == last then return group(text, first) or false end
  return group(text, first) or false, groups_from(text, first + 1, last)
end

---The groups, or without any the whole match, as Lua's own patterns give them.
---@param text string
---@return string|false ...
function Program:values(text)
  return groups_from(text, math.min(1, self.groups), self.groups)
end

return Program
