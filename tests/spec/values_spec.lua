local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"

local eval = Workspace.eval

local function touch(input)
  return eval("e.t = 1 return e", input)
end

local function refused(body, input, wanted)
  local out, log = eval(body, input)
  assert.is_nil(out)
  assert.matches(wanted, log, 1, true)
end

describe("untouched data", function()
  local BIG = '"a":9007199254740993,"b":-9223372036854775808,"c":18446744073709551615,'
    .. '"d":340282366920938463463374607431768211455'

  it("keeps every digit, also in a new table", function()
    assert.equal("{" .. BIG .. ',"t":1}', touch("{" .. BIG .. "}"))
    assert.equal("{" .. BIG .. "}", eval("return { a = e.a, b = e.b, c = e.c, d = e.d }", "{" .. BIG .. "}"))
  end)

  it("keeps a number's spelling, and writes a time as plain digits", function()
    assert.equal('{"w":7.0,"ms":1700000000123}', eval("e.ms = 1700000000123 return e", '{"w":7.0}'))
    assert.equal('{"w":7.0,"s":"\\u0041"}', eval("e.w, e.s = e.w, e.s return e", '{"w":7.0,"s":"\\u0041"}'))
  end)

  it("keeps each container's kind", function()
    assert.equal('{"p":[],"q":{},"r":[[],{}],"t":1}', touch '{"p":[],"q":{},"r":[[],{}]}')
    assert.equal('{"s":[]}', eval("table.remove(e.s) return e", '{"s":[4]}'))
    assert.equal('{"a":[],"o":{},"p":[],"q":{}}',
      eval("return { p = e.p, q = e.q, o = {}, a = neap.array() }", '{"p":[],"q":{}}'))
  end)

  it("keeps null, which reads as nil", function()
    assert.equal('{"valve":null,"n":3,"t":1}', touch '{"valve":null,"n":3}')
    assert.equal('["none",true,false,true,true]', eval([[
      local _, first = next(e)
      return { e.v or "none", neap.is_null(e, "v"), neap.is_null(e, "w"), first == neap.null, e.l[1] == neap.null }]],
      '{"v":null,"l":[null]}'))
  end)

  it("keeps the order of members, with new ones last, in every run", function()
    for _ = 1, 5 do
      assert.equal('{"z":1,"m":2,"a":3,"y":4,"b":5}', eval("e.y = 4 e.b = 5 return e", '{"z":1,"m":2,"a":3}'))
    end
  end)

  it("keeps white space around what changes", function()
    local input = '{ "a": 1, "b": [ 1.0, 2.50, {"c": 3} ], "d": 4 }'
    assert.equal('{ "b": [ 1.0, 2.50, {"c": 9} ], "d": 4 }', eval("e.a = nil e.b[3].c = 9 return e", input))
    assert.equal('{ "a": 1, "b": [ 2.50, {"c": 3} ] }', eval("e.d = nil table.remove(e.b, 1) return e", input))
    assert.equal(input, eval("return neap.copy(e)", input))
  end)

  it("takes the last of two members with one key, and hides both when it is replaced", function()
    assert.equal("2", eval("return e.a", '{"a":1,"\\u0061":2}'))
    assert.equal('{"b":0,"a":"x"}', eval("e.a = 'x' return e", '{"a":1,"b":0,"a":2}'))
    assert.equal('{"b":0}', eval("e.a = nil return e", '{"a":1,"b":0,"a":2}'))
  end)
end)

describe("a script's own values", function()
  it("prints floats in their shortest form", function()
    assert.equal('{"a":8.2,"b":0.30000000000000004}',
      eval("return { a = e.a, b = e.b }", '{"a":8.2,"b":0.30000000000000004}'))
    assert.equal("[0.0001,1e-07,1e+21,-0,100,9007199254740992]",
      eval("return { 1e-4, 1e-7, 1e21, -1 / math.huge, 1e2, 2 ^ 53 }"))
  end)

  it("sorts keys by their bytes", function()
    assert.equal('{"":0,"10":1,"B":1,"a":1,"abcdefgh":1,"abcdefgh1":1,"abcdefgh2":1,"é":1}',
      eval('return { ["é"] = 1, abcdefgh2 = 1, a = 1, abcdefgh1 = 1, B = 1, abcdefgh = 1, [10] = 1, [""] = 0 }'))
  end)

  it("writes a list with gaps as an array, and a sparse one as an object", function()
    assert.equal('[[1,null,3],{"200":1,"404":2}]', eval "return { { 1, e.none, 3 }, { [200] = 1, [404] = 2 } }")
  end)

  it("cuts strings the same way once the code is compiled", function()
    assert.equal('"12 12 12"', eval [[
      local function cut(last) return ("1234"):sub(1, last) end
      local seen = {}
      for i = 1, 3000 do seen[math.ceil(i / 1000)] = cut(i % 1000 == 0 and -3 or 9) end
      return table.concat(seen, " ")]])
  end)

  it("iterates whole tables once the code is compiled", function()
    assert.equal("0", eval [[
      local inner, missed = { 1, 2, 3, 4, 5, 6 }, 0
      local outer = { p = inner, q = inner, r = inner, s = inner, t = inner }
      local function leave_trace(...) for _ = 1, 100 do end end
      for _ = 1, 100000 do
        leave_trace()
        local count = 0
        for _, list in pairs(outer) do
          for _ in pairs(list) do end
          count = count + 1
        end
        missed = missed + 5 - count
      end
      return missed]])
  end)

  it("escapes strings", function()
    assert.equal([["a\"b\\c\n\u0000\u001f/é"]], eval [[return "a\"b\\c\n\0\31/é"]])
    assert.equal('["\u{1f600}","\u{fffd}x"]', eval("return { e.a, e.b }", [[{"a":"\ud83d\ude00","b":"\ud83dx"}]]))
  end)

  it("makes a dead letter of what JSON cannot hold, and names the member", function()
    refused("e.x = 0 / 0 return e", "{}", "cannot write `x`: JSON has no NaN")
    refused("return { a = { 1, { b = 1 / 0 } } }", "{}", "cannot write `a[2].b`: JSON has no infinity")
    refused("return { f = print }", "{}", "cannot write `f`: it is a function")
    refused("e.me = e return e", "{}", "it holds itself")
    refused("return { [true] = 1 }", "{}", "neither a string nor a finite number")
    refused("return { a = 1, [1] = 1, ['1'] = 2 }", "{}", "both as a number and as a string")
  end)

  it("makes a dead letter that names the encoding of a line that is not UTF-8", function()
    local space = Workspace.new()
    finally(function() space:close() end)
    space:write("in.txt", "a\255b\31c\nd\31e\n")
    space:script 'neap.from(neap.file "in.txt"):to(neap.stdout())'
    local run = space:neap "run p.lua"
    assert.same({ 3, '"d\\u001fe"\n' }, { run.status, run.out })
    assert.matches("in.txt:1:.*not UTF%-8.*`encoding`", run.err)
  end)

  it("writes the members of a table that has a class", function()
    assert.equal('{"x":1}', eval "return setmetatable({ x = 1 }, { __index = { y = 2 } })")
    assert.equal('{"x":2,"d":4}', eval([[
      local Class = { __index = { double = function(self) return self.x * 2 end } }
      setmetatable(e, Class)
      assert(getmetatable(e) == Class)
      e.d = e:double()
      return e]], '{"x":2}'))
  end)
end)

describe("long integers", function()
  local INPUT = '{"id":7816196644092205130,"same":7816196644092205130,"next":7816196644092205131,'
    .. '"us":1700000000123456,"neg":-100000000000001}'

  local function check(expected, expression)
    assert.equal(expected, eval("return { " .. expression .. " }", INPUT))
  end

  it("compare exactly", function()
    check("[true,false,true,true,false]", "e.id == e.same, e.id == e.next, e.id < e.next, e.id >= e.same, e.id == nil")
    check("[true,true,true,true,false]",
      'e.id == neap.int "7816196644092205130", e.us == 1700000000123456, e.us > 5, e.neg < -1e14, e.id == "x"')
  end)

  it("print with every digit", function()
    check('["k7816196644092205130","1700000000123456","-100000000000001!"]',
      '"k" .. e.id, tostring(e.us), e.neg .. "!"')
    check('["7816196644092205130 7816196644092205131 5%","01700000000123456","6c78b56f91b7584a"]',
      '("%d %s %d%%"):format(e.id, e.next, 5), string.format("%017d", e.us), ("%x"):format(e.id)')
    check('["1,7816196644092205130","7816"]', 'table.concat({ 1, e.id }, ","), string.sub(e.id, 1, 4)')
    check('["7816196644092205130","7816196644092205131 {none}","1700000000123456","1700000000123456 b!",2]',
      [[("x"):gsub("x", e.id), string.gsub("{next} {none}", "{(%w+)}", e), ("x"):gsub(".", function() return e.us end),
        ("a b"):gsub("%a", function(c) return c == "a" and c:gsub(".", { a = e.us }) or c .. "!" end)]])
  end)

  it("serve as keys", function()
    assert.equal('[1,{"7816196644092205130":1,"7816196644092205131":2}]',
      eval("local t = { [e.id] = 1, [e.next] = 2 } return { t[e.same], t }", INPUT))
  end)

  it("are numbers to the script", function()
    check('["number",true,7816196644092205130]', 'type(e.id), tonumber(e.id) == e.id, tonumber "7816196644092205130"')
    check("[1,7816196644092205132,130,-7816196644092205130,15632393288184410260,999]",
      "e.next - e.id, e.next + 1, e.id % 1000, -e.id, e.id * 2, e.neg % 1000")
    check("[1700000000123,1700000000123.456,7816196644092205131,100000000000001]",
      "math.floor(e.us / 1000), e.us / 1000, math.max(3, e.id, e.next), math.abs(e.neg)")
  end)

  it("must be written in quotes", function()
    refused("return neap.int(7816196644092205130)", "{}", "digits in quotes")
  end)
end)

describe("a decoded object", function()
  local space
  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  it("acts as a plain table does, under random operations", function()
    for seed = 1, 3 do
      local run = space:neap(("run %s/tests/spec/scripts/lazy_twin.lua --workers 1 --set seed=%d")
        :format(space.root, seed))
      assert.same({ 0, "" }, { run.status, run.err })
      assert.equal(400, select(2, run.out:gsub('"agrees"', "")))
    end
  end)

  it("raises after its event, unless it was copied", function()
    -- A coroutine hides the kept object from the load-time check.
    space:script [[
      local function keeper(keep)
        return coroutine.wrap(function(e)
          local first = keep(e)
          while true do coroutine.yield(first) end
        end)
      end
      local first = keeper(neap.param("copy", false) and neap.copy or function(e) return e end)
      neap.from(neap.stdin()):map(function(e) return first(e).n end):to(neap.stdout())]]
    local input = { stdin = '{"n":1}\n{"n":2}\n' }
    local run = space:neap("run p.lua --workers 1", input)
    assert.same({ 3, "1\n" }, { run.status, run.out })
    assert.matches("p.lua:8: this object belongs to an earlier event; keep a neap.copy", run.err, 1, true)
    assert.equal("1\n1\n", space:neap("run p.lua --workers 1 --set copy=true", input).out)
  end)

  it("is copied with its loops", function()
    assert.equal("[true,false]", eval "e.me = { e } local c = neap.copy(e) return { c.me[1] == c, c == e }")
  end)

  it("may be nested 1000 deep, and no deeper", function()
    local deepest = ("["):rep(999) .. "{}" .. ("]"):rep(999)
    assert.equal(deepest, eval("return neap.copy(e)", deepest))
    refused("return e", "[" .. deepest .. "]", "nested more than 1000 deep")
  end)
end)

describe("compiled code", function()
  it("compares two members of an event as the interpreter does", function()
    local lines = {}
    for a = 1, 3000 do lines[a] = ('{"a":%d,"b":%d}'):format(a, a + 1) end
    local results = eval("return { e.a == e.b, e.a < e.b, e.b - e.a, e.b + -e.a }", table.concat(lines, "\n"))
    assert.equal(("[false,true,1,1]"):rep(#lines, "\n"), results)
  end)

  it("ends an iteration safely, however many values are live", function()
    assert.equal(0, process.start("exec luajit tests/spec/scripts/crowded_registers.lua"):wait())
  end)
end)
