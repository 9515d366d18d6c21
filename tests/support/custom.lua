-- What the specs of connectors in Lua share. A script's functions report through the log.
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"

local custom = { run = publishing.run, numbered = publishing.numbered, await_log = publishing.await_log }

-- Writes p.lua, in which `say(word, ...)` logs a line, and `input()` reads in.jsonl.
function custom.script(space, body)
  space:script("local function say(word, ...) print('<' .. word .. ' ' .. table.concat({ ... }, ' ') .. '>') end; "
    .. "local function input() return neap.from(neap.file('in.jsonl', { name = 'in' })) end; " .. body)
end

-- What followed the word in each line that was said with it.
function custom.said(log, word)
  local found = {}
  for text in log:gmatch("<" .. word .. " ([^\n]*)>\n") do found[#found + 1] = text end
  return found
end

-- The same, as one list of numbers.
function custom.numbers(log, word)
  local found = {}
  for digits in table.concat(custom.said(log, word), " "):gmatch "%d+" do found[#found + 1] = tonumber(digits) end
  return found
end

function custom.range(first, last)
  local numbers = {}
  for n = first, last do numbers[#numbers + 1] = n end
  return numbers
end

-- Waits until a child has said so many lines with the word, and gives them.
function custom.await_said(child, word, count)
  return process.await(("%d lines with %s"):format(count, word), function()
    local has_ended, found = child:poll(), custom.said(child.err(), word)
    assert(#found >= count or not has_ended, "it has exited: " .. child.err())
    return #found >= count and found
  end, 60)
end

return custom
