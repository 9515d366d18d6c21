-- Events that cross a key with an excerpt must act as those that do not cross one.
local Workspace = require "tests.support.workspace"

local NAMES = { "a", "b", "c", "d", "e", "f", "g", "h", ("long"):rep(12) }
local PLAIN = { "1", "-2.50", "7816196644092205130", '"text"', '"\\u00e9\\n"', '""', "true", "false", "null" }
local OTHERS = { '{"x":1}', "[1,[2]]", '"' .. ("z"):rep(300) .. '"' }

local function pick(list) return list[math.random(#list)] end

-- Members may be absent, stand twice, or have an escaped name.
local function random_event(id)
  local members = { ('"id":%d,"padding":"%s"'):format(id, ("p"):rep(math.random(0, 200))) }
  for _ = 1, math.random(0, 12) do
    local name = math.random(20) == 1 and "\\u0061" or pick(NAMES)
    members[#members + 1] = ('"%s":%s'):format(name, pick(math.random(30) == 1 and OTHERS or PLAIN))
  end
  return "{" .. table.concat(members, ",") .. "}\n"
end

local USES = {
  "return { e.id, e.a or 0, tostring(e.b == e.c), neap.is_null(e, 'd') }",
  "return { id = e.id, a = e.a, b = e.b, c = e.c, d = e.d, e = e.e, f = e.f, g = e.g, l = e[('long'):rep(12)] }",
  "if e.id % 9 == 0 then return e end; return e.a",
  "local a = e.a; if e.id % 9 == 0 then e.a, e.b = nil, { a } return e end; return e.id",
  "if e.id % 9 > 0 then return e.b end; local n = 0; for _ in pairs(e) do n = n + 1 end; return n",
  "local other = neap.json.decode '{\"k\":{}}'; other.k.v = e.id % 9 == 0 and e or e.c; return other",
  "return e.id % 9 == 0 and neap.copy(e) or e.d",
  "if e.id % 500 == 0 then error 'refused' end; return e.id",
}

describe("an event after a key", function()
  local space
  setup(function()
    math.randomseed(tonumber(os.getenv "NEAP_SEED") or 1)
    space = Workspace.new()
    local lines = {}
    for id = 1, 20000 do lines[id] = random_event(id) end
    space:write("in.jsonl", table.concat(lines))
  end)
  teardown(function() space:close() end)

  local function run(steps)
    space:script('neap.from(neap.file "in.jsonl")' .. steps .. ":to(neap.stdout())")
    local result = space:neap "run p.lua --workers 2"
    return result.status, result.out, select(2, result.err:gsub('"padding"', ""))
  end

  for _, use in ipairs(USES) do
    it("gives what it gives before one: " .. use, function()
      -- The state is decoded into the same document as the event.
      local keyed = (":key_by(function(e) return e.id %% 7 end):process('s', function(e, state)"
        .. " state.last = state.last or neap.json.decode '{\"n\":[1]}'; %s end)"):format(use)
      local wanted = { run((":map(function(e) %s end)"):format(use)) }
      assert.is_true(#wanted[2] > 20000)
      assert.same(wanted, { run(keyed) })
    end)
  end
end)
