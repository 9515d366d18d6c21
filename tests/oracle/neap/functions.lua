-- The user functions of the topologies. The twin of java/Functions.java.
local neap = require "neap"

local functions = {}

-- Lets any text, a result of earlier steps too, steer a filter or pick a group.
local function digest(text)
  local sum = 0
  for i = 1, #text do
    sum = (sum * 131 + text:byte(i)) % 1000003
  end
  return sum
end

local function shown(value)
  return value == neap.tombstone and "tombstone" or value or "-"
end

function functions.passes(value)
  return digest(value) % 3 ~= 0
end

function functions.mark_or_nil(value)
  return digest(value) % 4 ~= 0 and value .. "'" or nil
end

function functions.pair(left, right)
  return "<" .. shown(left) .. " " .. shown(right) .. ">"
end

function functions.pair_or_nil(left, right)
  return functions.mark_or_nil(functions.pair(left, right))
end

-- One of the input's keys, or now and then none.
function functions.pointer(value)
  local choice = digest(value) % 5
  return choice ~= 0 and "a" .. choice or nil
end

function functions.group(value)
  return "a" .. digest(value) % 3 + 1
end

function functions.letter(_, meta)
  return meta.key:sub(1, 1)
end

-- The digest stands for all earlier calls and their order, and keeps the total short.
function functions.add(total, value)
  return digest(total) .. "+" .. shown(value)
end

function functions.sub(total, value)
  return digest(total) .. "-" .. value
end

function functions.append(list, value)
  return list .. shown(value) .. ";"
end

function functions.remove_or_delete(list, value)
  local rest = (";" .. list):gsub(";" .. value .. ";", ";"):sub(2)
  return rest ~= "" and rest or neap.tombstone
end

return functions
