-- What Lua's own functions do with the outer values that they are given.
local facts = require "neap.purity.facts"
local Heap = require "neap.purity.heap"

local at = facts.at

---Gives the results, or nil if the call never returns.
---@alias neap.Model fun(analysis: neap.Analysis, arguments: neap.Facts): neap.Facts?

---@type neap.Model
local function changes_first(analysis, arguments)
  analysis:store(at(arguments, 1))
  return facts.UNKNOWN_LIST
end

---@type neap.Model
local function only_looks() return facts.UNKNOWN_LIST end

---@type neap.Model
local function iterates(analysis, arguments)
  return { n = 3, analysis:fact_of(next, "next"), at(arguments, 1) }
end

---@param first_argument integer the position of the first one that is passed on
---@return neap.Model
local function protected_call(first_argument)
  return function(analysis, arguments)
    if first_argument == 3 then analysis:call(at(arguments, 2), facts.UNKNOWN_LIST) end
    local results = analysis:call(at(arguments, 1), facts.from(arguments, first_argument)) or facts.UNKNOWN_LIST
    local first = at(results, 1)
    -- The second result may be the error instead.
    return { n = 2, open = true, nil, first and first.set and { set = first.set, name = first.name } or nil }
  end
end

---@type table<string, neap.Model>
local GLOBALS = {
  type = only_looks, tostring = only_looks, print = only_looks, rawequal = only_looks, select = only_looks,
  pairs = iterates, ipairs = iterates,
  pcall = protected_call(2), xpcall = protected_call(3),
}

function GLOBALS.error() return nil end

function GLOBALS.assert(_, arguments) return arguments end

function GLOBALS.next(analysis, arguments)
  return { n = 2, nil, analysis:index(at(arguments, 1), nil, true) }
end

function GLOBALS.rawget(analysis, arguments)
  local key = at(arguments, 2)
  return { n = 1, analysis:index(at(arguments, 1), key and key.text, true) }
end

function GLOBALS.rawset(analysis, arguments)
  local key = at(arguments, 2)
  analysis:store(at(arguments, 1), key and key.text, at(arguments, 3))
  return { n = 1, at(arguments, 1) }
end

function GLOBALS.setmetatable(analysis, arguments)
  local metatable = at(arguments, 2)
  if facts.outer(metatable) then analysis:add_class(analysis:index(metatable, "__index", true)) end
  return { n = 1, at(arguments, 1) }
end

function GLOBALS.getmetatable(analysis, arguments)
  local object = facts.unmixed(at(arguments, 1))
  if not (object and object.set) then return facts.UNKNOWN_LIST end
  local set = analysis.heap:metatables(object.set)
  return { n = 1, set and { set = set, name = ("getmetatable(%s)"):format(object.name) } or nil }
end

---@type table<string, neap.Model>
local TABLE = { insert = changes_first, remove = changes_first, clear = changes_first }

function TABLE.sort(analysis, arguments)
  analysis:call(at(arguments, 2), facts.UNKNOWN_LIST)
  return changes_first(analysis, arguments)
end

function TABLE.move(analysis, arguments)
  analysis:store(at(arguments, at(arguments, 5) == facts.NIL and 1 or 5))
  return facts.UNKNOWN_LIST
end

---Finds the functions by value, so that aliases and the wrappers that scripts see are known too.
---@param env table
---@return table<function, neap.Model>
return function(env)
  local models = { [require "table.clear"] = changes_first }
  local function add(library, known)
    for name, model in pairs(known) do
      local f = Heap.look_up(library, name)
      if Heap.is_built_in(f) then models[f] = model end
    end
  end
  for _, globals in ipairs { _G, env } do
    add(globals, GLOBALS)
    add(Heap.look_up(globals, "table"), TABLE)
  end
  return models
end
