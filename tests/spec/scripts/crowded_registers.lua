-- For plain LuaJIT: compiles loops in which many values are live where an iteration ends.
package.path = "lua/?.lua"
require("jit.opt").start "-fuse"

for seed = 1, 4000 do
  math.randomseed(seed)
  local count, lines = math.random(12, 14), { "local step, rows = ... local empty, ends = {}, 0 for _ = 1, 300 do" }
  for i = 1, count do lines[#lines + 1] = ("local a%d = rows[%d]"):format(i, i) end
  lines[#lines + 1] = "if step(empty) == nil then"
  for _ = 1, math.random(8, 12) do
    lines[#lines + 1] = ("a%d.x = a%d"):format(math.random(count), math.random(count))
  end
  lines[#lines + 1] = "ends = ends + 1 end end return ends"
  local rows = {}
  for i = 1, count do rows[i] = {} end
  jit.flush()
  assert(assert(loadstring(table.concat(lines, "\n")))(require("neap.iterate").step, rows) == 300)
end
