-- Writes a C file that holds neap's Lua modules, as bytecode, and the declarations that the FFI needs.
-- Usage: luajit embed.lua PREPROCESSED_HEADER LUA_FILE...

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
  return (table.concat(kept, "\n"):gsub("static inline[^{]*%b{}", ""):gsub("_Static_assert%b();", ""))
end

-- Chunk names start with "=neap", which is how error reports tell these frames from a script's.
local function print_module(name, source)
  local bytecode = string.dump(assert(load(source, "=" .. name)))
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
