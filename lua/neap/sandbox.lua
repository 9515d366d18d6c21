-- The globals that a script sees. They guard against mistakes, not against hostile code.
local coroutines = require "neap.calls.coroutines"
local graph = require "neap.graph"
local mistake = require "neap.mistake"
local numbers = require "neap.numbers"
local value = require "neap.value"

local sandbox = {
  ---@type table<string, string> the texts of those that the script has required, by path
  modules = {},
  ---@type table<string, string>? the same from an earlier load, which this one must repeat
  stored_modules = nil,
}

---@param ... table
---@return table
local function combine(...)
  local combined = {}
  for _, part in ipairs { ... } do
    for name, item in pairs(part) do combined[name] = item end
  end
  return combined
end

---@return table
local function string_library()
  local methods = combine(string, numbers.methods)
  local library = combine(string, numbers.string)
  methods.dump, library.dump = nil, nil
  getmetatable("").__index = methods
  -- What a script adds to `string` is a method of strings too.
  return setmetatable(library, {
    __newindex = function(_, name, f)
      rawset(library, name, f)
      methods[name] = f
    end,
  })
end

---@return table
local function table_library()
  return {
    concat = numbers.concat, getn = rawget(table, "getn"), insert = table.insert, maxn = table.maxn,
    move = table.move, new = require "table.new", remove = table.remove, sort = table.sort, unpack = unpack,
    pack = function(...) return { n = select("#", ...), ... } end,
    clear = function(t)
      for key in value.pairs(t) do value.rawset(t, key, nil) end
    end,
  }
end

---Loads one of the user's files.
---@param text string
---@param path string
---@param globals table
---@return function
function sandbox.compile(text, path, globals)
  table.insert(graph.loaded_paths, path)
  local chunk, problem = load(text, "@" .. path, "t", globals)
  mistake.register(chunk or assert(load("", "@" .. path)))
  return chunk or error(problem, 0)
end

---@param path string
---@return string?
local function module_text(path)
  local stored = sandbox.stored_modules
  if stored and (stored[path] or not graph.closed) then return stored[path] end
  local file = io.open(graph.resolve(path), "rb")
  if not file then return nil end
  local text = file:read "*a" or ""
  file:close()
  return text
end

---@param globals table
---@param directory string
---@param loaded table<string, any>
---@return fun(name: string): any
local function module_loader(globals, directory, loaded)
  local loading = {}
  return function(name)
    if type(name) ~= "string" then error("require takes a module's name", 0) end
    if loaded[name] ~= nil then return loaded[name] end
    if loading[name] then error(('module "%s" requires itself, directly or through others'):format(name), 0) end
    local stem = directory .. name:gsub("%.", "/")
    for _, path in ipairs { stem .. ".lua", stem .. "/init.lua" } do
      local text = module_text(path)
      if text then
        sandbox.modules[path], loading[name] = text, true
        loaded[name] = sandbox.compile(text, path, globals)(name) or true
        return loaded[name]
      end
    end
    error(('there is no module "%s": scripts can require "neap" and files beside them, such as %s.lua')
      :format(name, stem), 0)
  end
end

---@param neap table the module that the script will require
---@param directory string where its own modules are; empty, or ending in "/"
---@return table globals
function sandbox.new(neap, directory)
  local globals = {
    _VERSION = _VERSION, assert = assert, error = error, ipairs = ipairs, pcall = pcall, rawequal = rawequal,
    select = select, unpack = unpack, xpcall = xpcall,
    getmetatable = value.getmetatable, next = value.next, pairs = value.pairs, rawget = value.rawget,
    rawset = value.rawset, setmetatable = value.setmetatable,
    tonumber = numbers.tonumber, tostring = numbers.tostring, type = numbers.type,
    bit = combine(require "bit"), coroutine = combine(coroutines), math = combine(math, numbers.math),
    os = { clock = os.clock, date = os.date, difftime = os.difftime, time = os.time },
    string = string_library(), table = table_library(),
    print = function(...) neap.log.info(...) end,
  }
  globals._G = globals
  function globals.load(chunk, name, _, environment)
    return load(chunk, name and "=" .. name:gsub("^[=@]", ""), "t", environment or globals)
  end
  globals.loadstring = globals.load
  globals.require = module_loader(globals, directory, {
    neap = neap, bit = globals.bit, coroutine = globals.coroutine, math = globals.math, os = globals.os,
    string = globals.string, table = globals.table,
    ["table.new"] = globals.table.new, ["table.clear"] = globals.table.clear,
  })
  return globals
end

return sandbox
