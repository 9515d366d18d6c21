-- Looks into the tables that a script's top level left behind, without running any of the script's code.

-- The rows of a large look-up table are alike, so these many stand for all of them.
local MOST_ENTRIES = 4096
local LONGEST_INHERITANCE = 32
local ANY_KEY = {}

---A set is a list of outer tables and functions. It remembers the sets that were derived from it.
---@class neap.Heap
---@field singles table<any, table>
---@field next function
local Heap = {}
Heap.__index = Heap

---Whether a function belongs to Lua or to neap, and so is not the script's doing.
---@param f any
---@return boolean
function Heap.is_built_in(f)
  if type(f) ~= "function" then return false end
  local info = debug.getinfo(f, "S")
  return info.linedefined < 0 or info.source:sub(1, 5) == "=neap"
end

---@param value any
---@return boolean
local function is_reference(value)
  return type(value) == "table" or type(value) == "function"
end

local function plain_index(t, key) return t[key] end

---Gives `t[key]`, or else the script's own `__index` function that would be asked for it.
---@param t any
---@param key any
---@return any value
---@return function? handler
function Heap.look_up(t, key)
  for _ = 1, LONGEST_INHERITANCE do
    if type(t) ~= "table" then return nil end
    local value, metatable = rawget(t, key), debug.getmetatable(t)
    if value ~= nil or not metatable then return value end
    local fallback = rawget(metatable, "__index")
    if Heap.is_built_in(fallback) then
      local ok, found = pcall(plain_index, t, key)
      return ok and found or nil
    end
    if type(fallback) == "function" then return nil, fallback end
    t = fallback
  end
end

---@param env table
---@return neap.Heap
function Heap.new(env)
  -- Only the script's `next` sees into decoded objects.
  local script_next = Heap.look_up(env, "next")
  return setmetatable({ singles = {}, next = Heap.is_built_in(script_next) and script_next or next }, Heap)
end

---@param value table|function
---@return table set
function Heap:single(value)
  self.singles[value] = self.singles[value] or { value, members = {}, unions = {} }
  return self.singles[value]
end

---Makes a set of the tables and functions that `fill` passes to its argument, or gives false if there are none.
---@param fill fun(add: fun(value: any))
---@return table|false
function Heap:collect(fill)
  local set, seen = { members = {}, unions = {} }, {}
  fill(function(value)
    if is_reference(value) and not seen[value] then set[#set + 1], seen[value] = value, true end
  end)
  return #set == 1 and self:single(set[1]) or #set > 1 and set
end

---@param a table
---@param b table
---@return table set
function Heap:union(a, b)
  if a == b then return a end
  a.unions[b] = a.unions[b] or self:collect(function(add)
    for i = 1, math.min(#a, MOST_ENTRIES) do add(a[i]) end
    for _, value in ipairs(b) do add(value) end
  end)
  return a.unions[b]
end

---@param set table
---@param add fun(value: any)
function Heap:add_entries(set, add)
  local left = MOST_ENTRIES
  for _, t in ipairs(set) do
    if type(t) == "table" then
      for _, value in self.next, t do
        add(value)
        left = left - 1
        if left == 0 then return end
      end
    end
  end
end

---What indexing any table of a set can give.
---@param set table
---@param key any nil if it is not known
---@return table|false values
---@return table|false handlers the script's `__index` functions that may run
function Heap:index(set, key)
  local slot = key or ANY_KEY
  if not set.members[slot] then
    local values = self:collect(function(add)
      if not key then return self:add_entries(set, add) end
      for _, t in ipairs(set) do add((Heap.look_up(t, key))) end
    end)
    local handlers = self:collect(function(add)
      for _, t in ipairs(set) do add((select(2, Heap.look_up(t, slot)))) end
    end)
    set.members[slot] = { values, handlers }
  end
  return set.members[slot][1], set.members[slot][2]
end

---@param set table
---@return table|false
function Heap:metatables(set)
  if set.metatables == nil then
    set.metatables = self:collect(function(add)
      for _, value in ipairs(set) do add(debug.getmetatable(value)) end
    end)
  end
  return set.metatables
end

return Heap
