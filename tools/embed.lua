-- Writes a C file that holds neap's Lua modules, as bytecode, and the declarations that the FFI needs.
-- Usage: luajit embed.lua PREPROCESSED_HEADER LUA_FILE...
local util = require "jit.util"

local function read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read "*a"
  file:close()
  return text
end

-- Keeps what the project's own headers declare: the FFI already knows the standard types, and
-- cannot call inline functions.
local function declarations(preprocessed)
  local kept, ours = {}, false
  for line in preprocessed:gmatch "[^\n]+" do
    local path = line:match '^# %d+ "(.-)"'
    if path then
      ours = not path:find "^[/<]"
    elseif ours then
      kept[#kept + 1] = line
    end
  end
  return (table.concat(kept, "\n"):gsub("static inline[^{]*%b{}", ""):gsub("static_assert%b();", ""))
end

-- A table constructor copies a template that has its keys, with nil for the values that it then
-- computes. A dump would drop those keys, and each new table would have to grow.
local function keep_templates(prototype)
  local constants = { string = {}, table = {}, proto = {} }
  for i = 1, util.funcinfo(prototype).gcconsts do
    local constant = util.funck(prototype, -i)
    table.insert(constants[type(constant)] or {}, constant)
  end
  for _, template in ipairs(constants.table) do
    for _, key in ipairs(constants.string) do
      if template[key] == nil and pcall(next, template, key) then template[key] = false end
    end
  end
  for _, inner in ipairs(constants.proto) do keep_templates(inner) end
  return prototype
end

-- Chunk names start with "=neap", which is how error reports tell these frames from a script's.
local function print_module(name, source)
  local bytecode = string.dump(keep_templates(assert(load(source, "=" .. name))))
  local literal = bytecode:gsub('[%z%c"\\?\128-\255]', function(char) return ("\\%03o"):format(char:byte()) end)
  print(('{"%s", %d,\n"%s"},'):format(name, #bytecode, literal))
end

print '#include "script/embedded.h"\nconst embedded_module EMBEDDED_MODULES[] = {'
print_module("neap.declarations", ("return %q"):format(declarations(read(arg[1]))))
for i = 2, #arg do
  local name = arg[i]:match("^lua/(.*)%.lua$"):gsub("/init$", ""):gsub("/", ".")
  print_module(name, read(arg[i]))
end
print "{0}};"
