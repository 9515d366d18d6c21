-- What the specs of remote sinks share.
local cjson = require "cjson"
local process = require "tests.support.process"

local publishing = {}

-- Lines with {"n":first} to {"n":last}.
function publishing.numbered(first, last)
  local lines = {}
  for n = first, last do lines[#lines + 1] = ('{"n":%d}\n'):format(n) end
  return table.concat(lines)
end

-- Appends numbered lines to in.jsonl, 2,000 a second during `run(seconds)`, and keeps their `count`.
function publishing.feeder(space)
  local feeder = { count = 0 }
  function feeder.run(seconds)
    for _ = 0, seconds / 0.005 do
      space:append("in.jsonl", publishing.numbered(feeder.count + 1, feeder.count + 10))
      feeder.count = feeder.count + 10
      process.sleep(0.005)
    end
  end
  return feeder
end

-- The committed values of a topic, as lines.
function publishing.lines(kafka, topic)
  local lines = {}
  for i, record in ipairs(kafka:consume(topic)) do lines[i] = record.value .. "\n" end
  return table.concat(lines)
end

function publishing.await_lines(kafka, topic, expected)
  local found
  process.await("the records of " .. topic, function()
    found = publishing.lines(kafka, topic)
    return #found >= #expected
  end)
  assert(found == expected, ("%s holds:\n%s"):format(topic, found:sub(1, 2000)))
end

-- Writes a script in which `kafka(topic [, options])` is a connector for this broker, and `input` is in.jsonl.
function publishing.script(space, address, body, name)
  space:script(("local input = neap.from(neap.file('in.jsonl', { name = 'in' })); "
    .. "local function kafka(topic, options) options = options or {}; options.brokers = %q; "
    .. "return neap.kafka(topic, options) end; %s"):format(address, body), name)
end

function publishing.letters(space)
  local letters = {}
  for line in space:neap("dead list p --data data").out:gmatch "[^\n]+" do
    letters[#letters + 1] = cjson.decode(line)
  end
  return letters
end

-- Runs p.lua, which must end with this status, and gives the log.
function publishing.run(space, status, arguments, options)
  local result = space:neap("run p.lua " .. (arguments or "--data data"), options)
  assert(result.status == status, ("status %d and not %d: %s"):format(result.status, status, result.err:sub(1, 3000)))
  return result.err
end

function publishing.await_log(child, text)
  process.await("the log to say: " .. text, function()
    local has_ended, log = child:poll(), child.err()
    return log:find(text, 1, true) or assert(not has_ended, "it has exited: " .. log) and nil
  end)
end

return publishing
