-- What the server's specs share: a pipeline that numbers the lines of a file, and ways to watch it.
local process = require "tests.support.process"

local serving = {}

-- Follows NAME.in, and writes "TAG LINE COUNT" to NAME.out. `before` holds steps to put first.
function serving.counting(space, name, tag, before)
  space:append(name .. ".in", "")
  space:script(([[
    local tag = neap.param("tag", %q)
    neap.from(neap.file("%s.in", { format = "lines", name = "in" }))%s
      :key_by(function() return "all" end)
      :process("counts", function(line, state)
        state.n = (state.n or 0) + 1
        return tag .. " " .. line .. " " .. state.n
      end)
      :to(neap.file("%s.out", { format = "lines" }))]]):format(tag, name, before or "", name), name .. ".lua")
end

-- Waits until NAME.out has this many lines, and gives its text.
function serving.await_lines(space, name, count)
  return process.await(count .. " lines in " .. name .. ".out", function()
    local text = space:read(name .. ".out") or ""
    return select(2, text:gsub("\n", "")) >= count and text
  end)
end

-- Appends a line, and waits until the pipeline has committed this count.
function serving.feed(server, name, line, count)
  server.space:append(name .. ".in", line .. "\n")
  serving.await_count(server, name, count)
end

function serving.await_count(server, name, count)
  process.await(("a committed count of %d in %s"):format(count, name), function()
    return server:neap("get " .. name .. " counts all").out == ('{"n":%d}\n'):format(count)
  end)
end

return serving
