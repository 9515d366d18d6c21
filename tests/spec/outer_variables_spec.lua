local Workspace = require "tests.support.workspace"

describe("a script's outer variables", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function script(top, body)
    space:script(("%s\nneap.from(neap.list { { id = 'a' } }):map(function(e)\n%s\nreturn e end):to(neap.stdout())")
      :format(top, body))
  end

  local function assert_refused(message)
    local result = space:neap "check p.lua"
    assert.equal(2, result.status)
    assert.matches(message, result.err, 1, true)
  end

  it("cannot be assigned by a step", function()
    script("local count = 0", "count = count + 1")
    assert_refused "p.lua:3: a step's function assigns to the outer variable `count`"
    script("", "total = 1")
    assert_refused "p.lua:3: a step's function assigns to the global variable `total`"
  end)

  it("cannot be changed through the script's own table functions", function()
    for _, change in ipairs {
      "table.insert(list, e.id)", "table.clear(list)", "rawset(list, 1, 1)", "for _, t in pairs(list) do t.x = 1 end",
    } do
      script("local list = { {} }", change)
      assert_refused "p.lua:3: a step's function changes the outer table `list"
    end
  end)

  it("cannot be changed inside decoded JSON", function()
    script([[local config = neap.json.decode '{"users":{"a":{"n":0}}}']], "config.users[e.id].n = 1")
    assert_refused "p.lua:3: a step's function changes the outer table `config.users[...]`"
  end)

  it("cannot be changed by a module, whose line is given", function()
    space:write("ids.lua", "local last = 0\nreturn { next = function()\nlast = last + 1 return last end }")
    script('local ids = require "ids"', "e.id = ids.next()")
    assert_refused "ids.lua:3: a function that a step calls at p.lua:3 assigns to the outer variable `last`"
  end)

  it("cannot be changed by a record's method", function()
    script('local n, T = 0, neap.record("T", { { "id", "string" } }) function T:count() n = n + 1 end', "e:count()")
    assert_refused "p.lua:1: a function that a step calls at p.lua:3 assigns to the outer variable `n`"
  end)

  it("may be neap's own objects, records and templates to copy", function()
    script([[
      local cache, calls, word = neap.cache { size = 10 }, neap.counter "calls", neap.regex "\\w"
      local T, TEMPLATE = neap.record("T", { { "id", "string" } }), { tags = { "x" } }
      function T:rename(id) self.id = id return self end]], [[
      cache:set(e.id, TEMPLATE)
      calls:inc()
      e = neap.copy(TEMPLATE)
      table.insert(e.tags, T { id = "a" }:rename(word:match "b"[0]).id)]])
    local result = space:neap "run p.lua"
    assert.equal('{"tags":["x","b"]}\n', result.out, result.err)
  end)
end)
