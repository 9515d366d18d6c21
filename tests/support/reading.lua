-- What the specs of the file and stdin sources share: a script that prints its source's events.
local process = require "tests.support.process"

local reading = {}

-- `source` is the text of a connector. Events come out as JSON Lines.
function reading.script(space, source)
  space:script("neap.from(" .. source .. "):to(neap.stdout { format = 'jsonl' })")
end

function reading.run(space, source, arguments, options)
  reading.script(space, source)
  return space:neap("run p.lua " .. (arguments or ""), options)
end

-- The output of a run that must end with no error and no dead letter.
function reading.output(space, source, arguments, options)
  local result = reading.run(space, source, arguments, options)
  assert(result.status == 0, "exit status " .. result.status .. ": " .. result.err)
  return result.out
end

-- What lines of text look like as events.
function reading.lines(...)
  local quoted = {}
  for i, line in ipairs { ... } do quoted[i] = '"' .. line .. '"\n' end
  return table.concat(quoted)
end

-- `pattern` formatted with each number from `first` to `last`.
function reading.numbered(pattern, first, last)
  local parts = {}
  for n = first, last do parts[#parts + 1] = pattern:gsub("#", n) end
  return table.concat(parts)
end

function reading.dead_letters(result)
  return select(2, result.err:gsub("dead letter: ", ""))
end

-- Adds `expect(text)`, which waits until the output has grown by as much and compares it, and
-- `stop()`, after which nothing more may have come.
function reading.watch(child)
  local expected = ""
  function child.expect(text)
    expected = expected .. text
    process.await("the output " .. text:sub(1, 60), function()
      return #child.out() >= #expected or child:poll()
    end, 30)
    assert(child.out() == expected, ("expected %q, got %q; %s"):format(expected, child.out(), child.err()))
  end
  function child.stop()
    child:signal "TERM"
    local result = child.finish()
    assert(result.out == expected, ("expected %q, got %q"):format(expected, result.out))
    return result
  end
  return child
end

function reading.follow(space, source, arguments)
  reading.script(space, source)
  return reading.watch(space:start("run p.lua --follow " .. (arguments or "")))
end

return reading
