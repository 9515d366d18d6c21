-- Follows a step's function into everything that it calls, and raises a finding at the first change to outer state.
local bytecode = require "neap.purity.bytecode"
local facts = require "neap.purity.facts"
local Heap = require "neap.purity.heap"
local library = require "neap.purity.library"
local types = require "neap.record.types"
local walk = require "neap.purity.flow"

-- A function is walked once for each distinct list of arguments. These bounds keep the work linear in the script's
-- size; what lies past them is let through.
local MOST_WALKS, DEEPEST_CALL, MOST_ARGUMENTS = 32, 150, 16

---@class neap.Callee
---@field body function|userdata the function, or the prototype of a closure made inside the step
---@field root function the outer function whose text holds it
---@field upvalues table<integer, { fact: neap.Fact?, outer_name: string? }> by number, from 0
---@field globals neap.Fact
---@field results table<string, neap.Facts|false>? by the key of the arguments

---@class neap.Analysis
---@field heap neap.Heap
---@field models table<function, neap.Model>
---@field classes table? the set of tables that give methods to objects of unknown origin
---@field frames neap.Frame[]
---@field walks table<any, integer>
---@field callees table<function, neap.Callee|false>
---@field codes table<any, neap.Code>
---@field captured table<function, table>
---@field ids table<any, integer>
---@field id_count integer
local Analysis = {}
Analysis.__index = Analysis

---@param env table the script's globals
---@return neap.Analysis
function Analysis.new(env)
  local heap = Heap.new(env)
  local records = heap:collect(function(add)
    for _, record_type in ipairs(types.all) do add(record_type) end
  end)
  return setmetatable({
    heap = heap, models = library(env), classes = records or nil,
    frames = {}, walks = {}, callees = {}, codes = {}, captured = {}, ids = {}, id_count = 0,
  }, Analysis)
end

---@param kind "variable"|"global"|"table"
---@param name string
function Analysis:refuse(kind, name)
  local function place(frame)
    return {
      source = debug.getinfo(frame.callee.root, "S").short_src,
      line = bytecode.line(frame.callee.body, frame.pc),
    }
  end
  local first, last = self.frames[1], self.frames[#self.frames]
  local in_helper = last.callee.root ~= first.callee.root
  error { kind = kind, name = name, place = place(last), caller = in_helper and place(first) }
end

---@param value any
---@param name string
---@return neap.Fact?
function Analysis:fact_of(value, name)
  if type(value) == "string" then return { text = value } end
  if type(value) ~= "table" and type(value) ~= "function" then return nil end
  return { set = self.heap:single(value), name = name, sure = true }
end

---@param class neap.Fact?
function Analysis:add_class(class)
  local set = facts.outer(class)
  if set and type(set[1]) == "table" then self.classes = self.classes and self.heap:union(set, self.classes) or set end
end

---An object of unknown origin may be a record, or of a class that some step has made an instance of.
---@param key any
---@return neap.Fact?
function Analysis:guess_method(key)
  local found = self.classes and type(key) == "string" and self.heap:index(self.classes, key)
  local methods = found and self.heap:collect(function(add)
    for _, value in ipairs(found) do
      if type(value) == "function" then add(value) end
    end
  end)
  return methods and { set = methods, name = key, guess = true } or nil
end

---@param name string? nil for the table of globals
---@param key any
---@return string
local function member_name(name, key)
  if not name then return key end
  if type(key) == "string" and key:find "^[%a_][%w_]*$" then return name .. "." .. key end
  return ("%s[%s]"):format(name, type(key) == "string" and ("%q"):format(key) or key or "...")
end

---@param object neap.Fact?
---@param key any nil if it is not known
---@param raw boolean? whether `__index` functions are passed over
---@return neap.Fact?
function Analysis:index(object, key, raw)
  if not object then return self:guess_method(key) end
  if not facts.outer(object) or object.guess then return nil end
  local values, handlers = self.heap:index(object.set, key)
  if handlers and not raw then self:call({ set = handlers }, { n = 2, object }) end
  if not values then return nil end
  local sure = object.sure and key ~= nil and #object.set == 1
  return { set = values, name = member_name(object.name, key), sure = sure, share = object.share }
end

---@param object neap.Fact?
---@param key any
---@param value neap.Fact?
function Analysis:store(object, key, value)
  if key == "__index" then self:add_class(value) end
  -- Constructors often say `self.__index = self`, which stores the same thing each time.
  if type(key) == "string" and key:sub(1, 2) == "__" and value and (value.sure or value.closure) then return end
  for _, target in ipairs(facts.outer(object) or {}) do
    if type(target) == "table" then self:refuse("table", object and object.name or "_G") end
  end
end

---@param root function
---@return table<userdata, table<integer, neap.Capture>>
function Analysis:captures(root)
  self.captured[root] = self.captured[root] or bytecode.captures(root)
  return self.captured[root]
end

---@param f function
---@return neap.Callee|false callee false if it is not the script's
function Analysis:callee_of(f)
  if self.callees[f] == nil and Heap.is_built_in(f) then self.callees[f] = false end
  if self.callees[f] ~= nil then return self.callees[f] end
  local upvalues = {}
  for number = 1, debug.getinfo(f, "u").nups do
    local name, value = debug.getupvalue(f, number)
    upvalues[number - 1] = { outer_name = name, fact = self:fact_of(value, name) }
  end
  local globals = { set = self.heap:single(getfenv(f)), sure = true }
  self.callees[f] = { body = f, root = f, upvalues = upvalues, globals = globals }
  return self.callees[f]
end

---Keeps what is worth walking a function again for, and gives a key that equal lists share.
---@param arguments neap.Facts
---@return neap.Facts kept
---@return string key
function Analysis:summarise(arguments)
  local count = math.min(arguments.n, MOST_ARGUMENTS)
  local kept, key = { n = count, open = arguments.open or count < arguments.n }, {}
  for i = 1, count do
    local fact = arguments[i]
    if fact and not fact.text and not fact.guess and (not fact.set or facts.outer(fact)) then
      local identity = fact.set or fact.closure or fact
      if not self.ids[identity] then self.ids[identity], self.id_count = self.id_count, self.id_count + 1 end
      kept[i], key[i] = fact, self.ids[identity] .. (fact.sure and "!" or fact.share and "?" or "")
    else
      key[i] = "_"
    end
  end
  return kept, table.concat(key, " ") .. (kept.open and "..." or "")
end

---@param callee neap.Callee
---@param given neap.Facts
---@return neap.Facts?
function Analysis:enter(callee, given)
  local arguments, key = self:summarise(given)
  callee.results = callee.results or {}
  if callee.results[key] ~= nil then return callee.results[key] or nil end
  local body, frames = callee.body, self.frames
  self.walks[body] = (self.walks[body] or 0) + 1
  if self.walks[body] > MOST_WALKS or #frames == DEEPEST_CALL then return facts.UNKNOWN_LIST end

  -- This is what a recursive call gives.
  callee.results[key] = facts.UNKNOWN_LIST
  self.codes[body] = self.codes[body] or bytecode.read(body)
  frames[#frames + 1] = {
    analysis = self, callee = callee, code = self.codes[body], arguments = arguments,
    pc = 0, waiting = {}, shared = {}, last = facts.UNKNOWN_LIST,
  }
  local results = walk(frames[#frames])
  frames[#frames] = nil
  callee.results[key] = results or false
  return results
end

---A function that the check cannot see into is taken to call the functions that it is given, and to change nothing.
---@param arguments neap.Facts
---@return neap.Facts
function Analysis:call_unseen(arguments)
  for i = 1, arguments.n do
    local set = facts.outer(arguments[i])
    if set and #set == 1 and type(set[1]) == "function" and not arguments[i].guess then
      self:call(arguments[i], facts.UNKNOWN_LIST)
    end
  end
  return facts.UNKNOWN_LIST
end

---@param f function|table
---@param name string
---@param arguments neap.Facts
---@return neap.Facts?
function Analysis:call_value(f, name, arguments)
  if type(f) == "table" then
    local handler = rawget(debug.getmetatable(f) or {}, "__call")
    if type(handler) ~= "function" then return facts.UNKNOWN_LIST end
    local count = arguments.n
    return self:call_value(handler, name,
      { n = count + 1, open = arguments.open, self:fact_of(f, name), unpack(arguments, 1, count) })
  end
  if self.models[f] then return self.models[f](self, arguments) end
  local callee = self:callee_of(f)
  if callee then return self:enter(callee, arguments) end
  return self:call_unseen(arguments)
end

---@param target neap.Fact?
---@param arguments neap.Facts
---@return neap.Facts? results nil if the call never returns
function Analysis:call(target, arguments)
  local set = facts.outer(target)
  local results
  if target and target.closure then
    results = self:enter(target.closure, arguments)
  elseif target and set then
    -- Whatever chose the function may have chosen the arguments to suit it.
    if #set > 1 or target.share then arguments = facts.all_unmixed(arguments) end
    for _, f in ipairs(set) do
      results = facts.join_lists(results, self:call_value(f, target.name, arguments), self.heap)
    end
    if target.guess or target.share then return facts.UNKNOWN_LIST end
  else
    return self:call_unseen(arguments)
  end
  -- A function that returns either its argument or a copy, as a deep copy does, knows which is safe.
  return results and facts.all_unmixed(results)
end

---Raises a finding, or returns.
---@param f function|table a step's function
function Analysis:check(f)
  self.walks = {}
  self:call(self:fact_of(f, "self"), facts.UNKNOWN_LIST)
end

return Analysis
