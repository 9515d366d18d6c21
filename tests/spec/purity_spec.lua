local purity = require "neap.purity"

-- Stands for one of neap's own objects, and for the wrappers that scripts get in place of Lua's functions.
local NEAP = [[
  local stored = {}
  local cache = { set = function(self, k, v) self[k], stored[k] = v, v end, get = function(_, k) return stored[k] end }
  return cache, function(...) return table.insert(...) end, function(t, k, v) t[k] = v return t end
]]

-- Runs a script that returns a step's function, and gives that and the script's globals.
local function run(source)
  local cache, insert, set = assert(loadstring(NEAP, "=neap.fake"))()
  local env = setmetatable({ cache = cache, rawset = set }, { __index = _G })
  env._G, env.table = env, setmetatable({ insert = insert, clear = require "table.clear" }, { __index = table })
  return assert(load(source, "@p.lua", "t", env))(), env
end

local function check(source)
  return purity.check(run(source))
end

-- The line to blame ends in "--!" and the name to give.
local function assert_refused(source)
  local before, name = source:match "^(.-)%-%-! (%S+)"
  local found = assert(check(source), "it passed")
  assert.same({ "p.lua", select(2, before:gsub("\n", "")) + 1 }, { found.source, found.line })
  assert.equal(name, found.message:match "`(.-)`")
end

local REFUSED = {
  ["an assignment to an outer local"] = [[
    local count = 0
    return function(e)
      count = count + 1 --! count
    end]],
  ["a constant assigned to an outer local"] = [[
    local first = true
    return function(e) if first then first = false end end --! first]],
  ["a global"] = [[return function(e) total = e.n end --! total]],
  ["a global through _G"] = [[return function(e) _G[e.name] = 1 end --! _G]],
  ["a member of a global table"] = [[
    seen = {}
    return function(e) seen[e.id] = true end --! seen]],
  ["a nested member"] = [[
    local stats = { by = {} }
    return function(e) stats.by.x = 1 end --! stats.by]],
  ["a member at a fixed position"] = [[
    local sums = { { 0 } }
    return function(e) sums[1][1] = e.n end --! sums[1] ]],
  ["a row found by the event"] = [[
    local rows = { a = { n = 0 }, b = { n = 0 } }
    return function(e)
      local row = rows[e.key]
      if not row then return nil end
      row.n = row.n + 1 --! rows[...]
    end]],
  ["a row or a fresh table"] = [[
    local rows = { a = { n = 0 } }
    return function(e)
      local row = rows[e.key] or {}
      row.n = (row.n or 0) + 1 --! rows[...]
    end]],
  ["an alias"] = [[
    local seen = {}
    return function(e) local t = seen; if e.ok then t[e.id] = 1 end end --! seen]],
  ["either of two tables"] = [[
    local good, bad = {}, {}
    return function(e)
      local t = e.ok and good or bad
      if e.id then t[e.id] = 1 end --! good
    end]],
  ["rows in a loop"] = [[
    local rules = { { hits = 0 } }
    return function(e)
      for _, rule in ipairs(rules) do rule.hits = rule.hits + 1 end --! rules[...]
    end]],
  ["rows from pairs"] = [[
    local rules = { a = {} }
    return function(e) for _, rule in pairs(rules) do if e.x then rule.hit = true end end end --! rules[...] ]],
  ["a write after loops"] = [[
    local seen = {}
    return function(e)
      local t = seen
      for _ = 1, 2 do while e.x do repeat e = e.next until e.y end end
      for _ in pairs(e) do if e.z then break end end
      t.x = 1 --! seen
    end]],
  ["a write after a loop that a flag ends"] = [[
    local seen = {}
    return function(e)
      local more, also, done = true, true, false
      while more do more = nil also = nil end
      repeat pcall(function() done = true end) until done
      seen.x = also --! seen
    end]],
  ["table.insert"] = [[
    local list = {}
    return function(e) table.insert(list, e) end --! list]],
  ["an alias of table.insert"] = [[
    local list, push = {}, table.insert
    return function(e) push(list, tostring(e)) end --! list]],
  ["table.remove in a tail call"] = [[
    local list = {}
    return function() return table.remove(list) end --! list]],
  ["table.sort"] = [[
    local list = {}
    return function() table.sort(list) end --! list]],
  ["table.clear"] = [[
    local list = {}
    return function() table.clear(list) end --! list]],
  ["table.move into an outer table"] = [[
    local list = {}
    return function(e) table.move(e, 1, 2, 1, list) end --! list]],
  ["rawset"] = [[
    local seen = {}
    return function(e) rawset(seen, e.id, true) end --! seen]],
  ["a nested closure"] = [[
    local n = 0
    return function(e)
      return function() return e.text:gsub(".", function() n = n + 1 end) end --! n
    end]],
  ["an alias that a closure captures"] = [[
    local seen = {}
    return function(e)
      local a = function() return function() return e end end
      local t = seen
      local b = function() return function() t.x = a end end --! seen
    end]],
  ["a closure's parameter"] = [[
    local seen = {}
    return function(e)
      local function mark(t) t[e.id] = true end --! seen
      mark({})
      mark(seen)
    end]],
  ["a factory's variable"] = [[
    local function counter()
      local n = 0
      return function() n = n + 1 end --! n
    end
    return counter()]],
  ["a helper"] = [[
    local id = 0
    local function next_id() id = id + 1 return id end --! id
    return function(e) e.id = next_id() end]],
  ["a module's function"] = [[
    local M = { sub = { calls = 0 } }
    function M.sub.f() M.sub.calls = 1 end --! M.sub
    return function(e) M.sub.f(e) end]],
  ["a helper's parameter"] = [[
    local list = {}
    local function append(t, x) t[#t + 1] = x end --! list
    local function forward(...) return append(...) end
    return function(e) forward({}, e) forward(list, e) end]],
  ["an optional parameter that is given"] = [[
    local all = {}
    local function collect(e, into)
      into = into or {}
      for k in pairs(e) do into[k] = true end --! all
    end
    return function(e) collect(e, all) end]],
  ["a table that a helper returns"] = [[
    local state = { totals = {} }
    local function totals() return state.totals end
    return function(e) table.insert(totals(), e) end --! state.totals]],
  ["an inherited method of an outer instance"] = [[
    local Base = {}
    Base.__index = Base
    function Base:add() self.n = 1 end --! tally
    local Tally = setmetatable({}, Base)
    Tally.__index = Tally
    local tally = setmetatable({}, Tally)
    return function(e) tally:add(e) end]],
  ["a method of a fresh instance that changes its class"] = [[
    local Job = { done = 0 }
    Job.__index = Job
    function Job.new() local job = {} setmetatable(job, Job) return job end
    function Job:finish() Job.done = Job.done + 1 end --! Job
    return function(e) Job.new():finish() end]],
  ["a table of handlers"] = [[
    local last
    local handlers = { a = function() end, b = function(e) last = e end } --! last
    local function ignore() end
    return function(e)
      local handle = handlers[e.kind] or ignore
      if e.ok then handle(e) end
    end]],
  ["a callable table"] = [[
    local tick = setmetatable({}, { __call = function(self) self.n = 1 end }) --! tick
    return function() tick() end]],
  ["a table that fills itself"] = [[
    local memo = setmetatable({}, { __index = function(t, k) t[k] = k return k end }) --! memo
    return function(e) return memo[e.id] end]],
  ["a callback"] = [[
    local words = {}
    local function note(word) words[word] = true end --! words
    return function(e) e.text:gsub("%w+", note) end]],
  ["pcall"] = [[
    local seen = {}
    local function mark(t) t.x = 1 end --! seen
    return function() pcall(mark, assert(seen)) end]],
  ["mutual recursion"] = [[
    local depth, odd = 0
    local function even(n) if n > 0 then return odd(n - 1) end end
    function odd(n) even(n - 1) depth = n end --! depth
    return function(e) even(e.n) end]],
  ["a helper that the JIT has compiled"] = [[
    local rows = {}
    for i = 1, 300 do rows[i] = { n = i } end
    local function find(n) if n > 0 then find(n - 1) end return rows[1] end
    local function reset(list)
      for _ in pairs(list) do end
      for _ in ipairs(list) do end
      local i = 0
      for _ = 1, #list do while i < 300 do i = i + 1 end end
      find(50).n = 0 --! rows[1]
    end
    for _ = 1, 300 do reset(rows) end
    return function(e) reset(e) end]],
}

local ACCEPTED = {
  ["changing the event and meta"] = [[
    return function(e, meta) e.a.b, meta.key = 1, 2 table.insert(e.list, 1) rawset(e, "k", 1) return e end]],
  ["reading constants into fresh tables"] = [[
    local RATES, NAMES = { eur = { rate = 1 } }, { "a" }
    return function(e)
      local out = { rate = RATES[e.unit].rate, names = NAMES }
      for k, v in pairs(RATES) do out[k] = v end
      table.insert(out, NAMES)
      table.move(NAMES, 1, 1, 1, out)
      return out
    end]],
  ["a register that is used again"] = [[
    local CONFIG = { a = {} }
    return function(e)
      do local t = CONFIG; e.x = t.a end
      do local t = {}; t.x = 1 end
      local u = CONFIG
      u = {}
      u.x = 1
    end]],
  ["locals of the step, from its closures"] = [[
    return function(e)
      local n, words = 0, {}
      e.text:gsub("%w+", function(w) n = n + 1 words[n] = w return function() n = 0 end end)
    end]],
  ["a local that shadows an outer one"] = [[
    local seen = {}
    return function(e)
      local old = seen
      local seen = {}
      return function() seen.x = old end
    end]],
  ["a local that a closure replaces"] = [[
    local EMPTY = {}
    return function(e)
      local t = EMPTY
      local function reset() t = {} end
      reset()
      t.x = 1
    end]],
  ["a class with fresh instances"] = [[
    local Point = { tags = {} }
    Point.__index = Point
    function Point.new(x) return setmetatable({ x = x, tags = {} }, Point) end
    function Point:move(dx) self.x = self.x + dx table.insert(self.tags, dx) return self end
    return function(e) return Point.new(e.x):move(1) end]],
  ["the constructor that sets __index each time"] = [[
    local Account = {}
    function Account:new(o) o = o or {} setmetatable(o, self) self.__index = self return o end
    function Account:deposit(n) self.balance = n end
    return function(e) local a = Account:new() a:deposit(e.n) a.x = 1 return Account:new { id = e.id } end]],
  ["a callable class"] = [[
    local Class = setmetatable({}, { __call = function(class, ...)
      local o = setmetatable({}, class)
      o:init(...)
      return o
    end })
    Class.__index = Class
    function Class:init(x) self.x = x end
    return function(e) local o = Class(e.x) o.y = 1 end]],
  ["neap's own objects"] = [[
    local mine, DEFAULT = cache, {}
    return function(e) mine:set(e.id, DEFAULT) cache:get(e.id).x = 1 end]],
  ["a module's functions that no step calls"] = [[
    local M = { known = {} }
    function M.register(name) M.known[name] = true end
    function M.knows(name) return M.known[name] and type(M.register) end
    M.register "a"
    return function(e) return M.knows(e.name) end]],
  ["a deep copy"] = [[
    local TEMPLATE = { a = { b = 1 } }
    local function copy(v)
      if type(v) ~= "table" then return v end
      local out = {}
      for k, item in pairs(v) do out[k] = copy(item) end
      return out
    end
    local function clone(v)
      local kind, out = type(v)
      if kind == "table" then out = {} for k, item in next, v do out[k] = clone(item) end else out = v end
      return out
    end
    return function(e) copy(TEMPLATE).a.b = 2 clone(TEMPLATE).x = 1 end]],
  ["merging constants into a fresh table"] = [[
    local DEFAULTS = { a = {} }
    local function merge(into, from)
      for k, v in pairs(from) do
        if type(v) == "table" then into[k] = merge(into[k] or {}, v) else into[k] = v end
      end
      return into
    end
    return function(e) merge(merge({}, DEFAULTS), e).x = 1 end]],
  ["copying before the first write"] = [[
    local EMPTY = {}
    return function(e)
      local tags = EMPTY
      if e.a then if tags == EMPTY then tags = {} end tags.a = 1 end
      for _, tag in ipairs(e) do if tags == EMPTY then tags = {} end tags[tag] = 1 end
    end]],
  ["a write under the test that made the copy"] = [[
    local SHARED = {}
    return function(e)
      local out = e.special and {} or SHARED
      if e.special then out.x = 1 end
      for _, k in ipairs(e.extra) do out[k] = 1 end
      if not e.special then return out end
      out.y = 1
    end]],
  ["a row that is replaced when it is there or when it is not"] = [[
    local ROWS = { a = {} }
    return function(e)
      local row = ROWS[e.key]
      if not row then row = {} row.unknown = true end
      local other = ROWS[e.key]
      if other ~= nil then other = { other.x } end
      other.y = 1
    end]],
  ["a look-up table that holds no tables"] = [[
    local NAMES = { a = "x" }
    return function(e) local t = NAMES[e.key] or {} t.x = 1 end]],
  ["a path that raises"] = [[
    local NONE = {}
    local function fail() error "no" end
    return function(e)
      local t = NONE
      if e.a then t = {} elseif e.b then error "b" else fail() end
      t.x = 1
    end]],
  ["a helper that writes only when asked"] = [[
    local LIST = {}
    local function sorted(list, in_place)
      if not in_place then list = { unpack(list) } end
      table.sort(list)
      return list
    end
    return function(e) sorted(LIST) sorted(LIST, false) sorted(e, true) end]],
  ["a loop that leaves the outer table behind"] = [[
    local HEAD = {}
    return function(e)
      local previous = HEAD
      for i = 1, 3 do if i > 1 then previous.x = 1 end previous = {} end
      previous.y = 1
    end]],
  ["walking a table that holds itself"] = [[
    local graph = { {}, {} }
    graph[1][1], graph[2][1], graph[3] = graph, graph[1], graph
    local function size(node, n) for _, child in pairs(node) do n = size(child, n) + size(child[1], n) end return n end
    return function(e) e.n = size(graph, 0) end]],
}

local function sorted_keys(t)
  local keys = {}
  for key in pairs(t) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function repeated(template, count)
  local lines = {}
  for i = 1, count do lines[i] = template:gsub("@", i):gsub("#", i + 1) end
  return table.concat(lines, "\n") .. "\n"
end

describe("the check of a step's function", function()
  for _, name in ipairs(sorted_keys(REFUSED)) do
    it("refuses " .. name, function() assert_refused(REFUSED[name]) end)
  end

  for _, name in ipairs(sorted_keys(ACCEPTED)) do
    it("accepts " .. name, function() assert.is_nil(check(ACCEPTED[name])) end)
  end

  it("says why, and what to use", function()
    assert.equal("a step's function assigns to the outer variable `count`, which is neither shared between workers"
      .. " nor saved; keep state with :process, or scratch values in a neap.cache",
      check(REFUSED["an assignment to an outer local"]).message)
  end)

  it("names the step's line when a helper is at fault", function()
    assert.matches("calls at p.lua:3 assigns", check(REFUSED["a helper"]).message, 1, true)
  end)

  it("runs none of the script's code", function()
    assert.is_nil(check [[
      local strict = setmetatable({}, { __index = function() os.exit(1) end })
      return function() return strict.x end]])
  end)

  it("tells keys apart in a function with more than 255 constants", function()
    local head = "local M = {} function M.good() end function M.bad() M.x = 1 end --! M\nreturn function(e)\n"
      .. repeated("e.k@ = 'v@'", 300)
    assert.is_nil(check(head .. "M.good() end"))
    assert_refused(head .. "M.bad() end")
  end)

  it("walks each helper once, however many paths lead to it", function()
    local helpers = "local M, seen = {}, {}\n" .. repeated("function M.f@(t) M.f#(t) M.f#(t) end", 100)
    assert.is_nil(check(helpers .. "function M.f101(t) return t.x end return function() M.f1(seen) end"))
    assert_refused(helpers .. "function M.f101(t) t.x = 1 end --! seen\nreturn function() M.f1(seen) end")
  end)

  it("lets through what lies past its depth", function()
    local helpers = "local M = {}\n" .. repeated("function M.f@() M.f#() end", 5000)
    assert.is_nil(check(helpers .. "return M.f1"))
  end)

  it("names each opcode as LuaJIT does", function()
    local bytecode, util, names = require "neap.purity.bytecode", require "jit.util", require("jit.vmdef").bcnames
    for _, cases in ipairs { REFUSED, ACCEPTED } do
      for _, source in pairs(cases) do
        local step = run(source)
        for pc, ins in ipairs(bytecode.read(step)) do
          local at = util.funcbc(step, pc) % 256 * 6
          assert.equal(names:sub(at + 1, at + 6):match "%S+", ins.op)
        end
      end
    end
  end)
end)
