-- :enrich, and calls in the other steps, against a real HTTP service.
local Lookups = require "tests.support.lookups"
local Workspace = require "tests.support.workspace"

local IN, OUT = 'neap.from(neap.file "in.jsonl")', ':to(neap.file("out", { format = "lines" }))'

local space, service

local function run(count, body, arguments, status)
  space:write("in.jsonl", Lookups.events(1, count))
  service:script(body)
  local result = space:neap("run p.lua " .. (arguments or ""))
  assert.equal(status or 0, result.status, result.err)
  return space:read "out", result.err
end

local function items(count, keeps)
  return Lookups.lines(count, function(n) return (not keeps or keeps(n)) and "item " .. n end)
end

local function with_service()
  before_each(function()
    space = Workspace.new()
    service = Lookups.start(space)
  end)
  after_each(function() space:close() end)
end

describe("enrich", function()
  with_service()

  it("has 32 calls wait side by side, and keeps the order although the last is answered first", function()
    local out = run(96, IN .. [[:enrich(function(e)
      return neap.json.decode(api:get("/gather/" .. e.n .. "?count=32").body).name end)]] .. OUT, "--workers 1")
    assert.equal(items(96), out)
    assert.equal(32, service:stats().peak.gather)
  end)

  it("bounds the calls of all workers together, and reuses its connections", function()
    local out = run(600, IN .. ":enrich(function(e) return name(e.n, { ms = 1 + e.n % 3 }) end, { concurrency = 5 })"
      .. OUT, "--workers 4")
    assert.equal(items(600), out)
    local stats = service:stats()
    assert.equal(5, stats.peak.item)
    assert.equal(5 + 1, stats.connections)
  end)

  it("opens more connections than the soft limit on open files", function()
    space:write("in.jsonl", Lookups.events(1, 100))
    service:script(IN .. [[:enrich(function(e) return api:get("/gather/" .. e.n .. "?count=100").status end,
      { concurrency = 100 })]] .. OUT)
    space:shell("ulimit -Sn 64 && exec " .. require("tests.support.process").quote(space.binary) .. " run p.lua")
    assert.equal(("200\n"):rep(100), space:read "out")
  end)

  it("keeps long events apart that have crossed a key, and were read there in part", function()
    local function line(n, more) return ('{"n":%d,"filler":"%s"%s}'):format(n, ("x"):rep(100 + n % 50), more or "") end
    space:write("long.jsonl", Lookups.lines(3000, line))
    run(0, [[neap.from(neap.file "long.jsonl"):key_by(function(e) return e.n % 7 end)
      :process("sum", function(e, state) state.sum = (state.sum or 0) + e.n return e end)
      :enrich(function(e)
        if e.n % 20 == 0 then e.name = name(e.n, { ms = e.n % 3 }) end
        assert(e.n % 100 > 0)
        return e
      end)]] .. OUT, "--workers 2", 3)
    assert.equal(Lookups.lines(3000, function(n)
      return n % 100 > 0 and line(n, n % 20 == 0 and (',"name":"item %d"'):format(n))
    end), space:read "out")
  end)

  it("drops nil, passes tombstones by, and refuses a missing return", function()
    local out, log = run(0, [[neap.from(neap.list { 1, neap.tombstone, 2, 3, 4 }):enrich(function(n)
      local found = name(n)
      if n == 2 then return nil elseif n ~= 3 then return found end end)]] .. OUT, "", 3)
    assert.equal("item 1\nnull\nitem 4\n", out)
    assert.matches("missing return", log)
  end)

  it("keeps decoded objects, their changes and meta across waits", function()
    local out = run(300, IN .. [[:key_by(function(e) return "k" .. e.n end):timestamp(function(e) return 1e12 + e.n end)
      :enrich(function(e, meta)
        e.first = name(e.n, { ms = e.n % 4 })
        e.second = name(-e.n)
        e.line = meta.line
        return e
      end):map(function(e, meta) e.at = meta.key .. " " .. meta.time - 1e12 .. " " .. meta.line return e end)]] .. OUT,
      "--workers 2")
    assert.equal(Lookups.lines(300, function(n)
      return (('{"n":N,"first":"item N","second":"item -N","line":N,"at":"kN N N"}'):gsub("N", n))
    end), out)
  end)

  it("has the steps of a chain wait at the same time", function()
    local out = run(2, IN .. [[
      :enrich(function(e) if e.n == 2 then api:get "/gather/2?count=2" end return e end)
      :enrich(function(e) if e.n == 1 then api:get "/gather/1?count=2" end return name(e.n) end)]] .. OUT)
    assert.equal(items(2), out)
  end)

  it("infers columns from the first event, whichever branch or worker is answered first", function()
    run(400, [[local both = ]] .. IN .. [[
      :route(function(e) return e.n == 1 and "slow" or "fast" end, { "slow", "fast" })
      both.fast:enrich(function(e) return { a = name(e.n) } end, { concurrency = 4 })
        :merge(both.slow:enrich(function(e) return { a = name(e.n, { ms = 100 }), b = 1 } end))
        :to(neap.file "out.csv")]], "--workers 3")
    assert.equal("a,b\n" .. Lookups.lines(400, function(n) return "item " .. n .. (n == 1 and ",1" or ",") end),
      space:read "out.csv")
  end)

  it("reads a compressed file and a pipe in small batches, to their last byte", function()
    space:write("big.jsonl", Lookups.events(1, 30000):sub(1, -2))
    space:shell "gzip -k big.jsonl"
    for _, source in ipairs { 'neap.file "big.jsonl.gz"', "neap.stdin()" } do
      service:script("neap.from(" .. source .. "):enrich(function(e) return e end, { concurrency = 3 })" .. OUT)
      assert.equal(0, space:neap("run p.lua", { stdin = space:read "big.jsonl" }).status)
      assert.equal(Lookups.events(1, 30000), space:read "out")
    end
  end)

  it("refuses bad options at load", function()
    for given, message in pairs {
      ["concurrency = 0"] = "a whole number from 1", ["concurrency = 5000"] = "at most 4096",
      ["timeout = 5"] = "a duration", ["retires = 1"] = 'did you mean "retries"',
    } do
      local _, log = run(1, IN .. ":enrich(function(e) return e end, { " .. given .. " })" .. OUT, "", 2)
      assert.matches(message, log, 1, true)
    end
    local _, log = run(1, "local seen = {} " .. IN .. ":enrich(function(e) seen[e.n] = 1 return e end)" .. OUT, "", 2)
    assert.matches("changes the outer table `seen`", log)
  end)
end)

describe("an event that fails", function()
  with_service()

  local BROKEN = 'local broken = neap.param("broken", true) '
  local function is_kept(n) return n % 10 ~= 0 end

  for place, steps in pairs {
    ["in enrich"] = ":enrich(function(e) local found = name(e.n) assert(not broken or e.n % 10 ~= 0) return found end)",
    ["after enrich"] = [[:enrich(function(e) e.name = name(e.n) return e end)
      :map(function(e) assert(not broken or e.n % 10 ~= 0) return e.name end)]],
    ["in a second enrich, before map_batch"] = [[:enrich(function(e) e.name = name(e.n) return e end)
      :enrich(function(e) assert(not broken or e.n % 10 ~= 0) return e.name end)
      :map_batch(function(list) return list end)]],
    ["after enrich and map_batch"] = [[:enrich(function(e) e.name = name(e.n) return e end)
      :map_batch(function(list) return list end)
      :map(function(e) assert(not broken or e.n % 10 ~= 0) return e.name end)]],
    ["in enrich after state"] = [[:key_by(function(e) return e.n % 7 end):process("pass", function(e) return e end)
      :enrich(function(e) local found = name(e.n) assert(not broken or e.n % 10 ~= 0) return found end)]],
  } do
    it(place .. " is one dead letter that can be replayed, and no look-up is made twice", function()
      local body = BROKEN .. IN .. steps .. OUT
      assert.equal(items(200, is_kept), (run(200, body, "--data data --workers 3", 3)))
      assert.same({ 200, 1 }, { service:counts() })
      local letters = Lookups.dead_letters(space)
      assert.equal(20, #letters)
      assert.matches('{"n":10}', letters[1].bytes, 1, true)
      assert.equal(0, space:neap("run p.lua --data data --replay --set broken=false").status)
      assert.equal(items(200, is_kept) .. items(200, function(n) return not is_kept(n) end), space:read "out")
    end)
  end

  it("takes back its siblings, its other branches and its part in later state", function()
    local out = run(50, [[local events = ]] .. IN .. [[:to(neap.file "copy.jsonl")
      events:flat_map(function(e) return { e.n, -e.n } end)
        :enrich(function(n) local found = name(n, { ms = n % 5 }) assert(n > 0 or n % 10 ~= 0) return found end)
        :process("count", function(found, state) state.n = (state.n or 0) + 1 return found .. " " .. state.n end)]]
      .. OUT, "--workers 2", 3)
    local count = 0
    assert.equal(Lookups.lines(50, function(n)
      count = count + (is_kept(n) and 2 or 0)
      return is_kept(n) and ("item %d %d\nitem %d %d"):format(n, count - 1, -n, count)
    end), out)
    assert.equal(Lookups.lines(50, function(n) return is_kept(n) and ('{"n":%d}'):format(n) end),
      space:read "copy.jsonl")
  end)

  it("gives no columns to a file on another branch", function()
    run(0, [[neap.from(neap.list { { odd = 1 }, { n = 2 }, { n = 3 } }):to(neap.file "copy.csv")
      :enrich(function(e) return name(e.n) end)]] .. OUT, "", 3)
    assert.same({ "n\n2\n3\n", "item 2\nitem 3\n" }, { space:read "copy.csv", space:read "out" })
  end)

  it("ends the output there if `on_error` is stop", function()
    local out, log = run(100, 'neap.pipeline { on_error = "stop" } ' .. IN .. [[:enrich(function(e)
      local found = name(e.n, { ms = 5 - e.n % 5 }) assert(e.n < 40, "no " .. e.n) return found end)]]
      .. OUT, "--workers 2", 1)
    assert.equal(items(39), out)
    assert.matches("no 40", log)
  end)

  it("gets 3 more tries after a 5xx, a timeout or a lost connection, but none after a 404", function()
    local out = run(0, [[neap.from(neap.list {
        "/status?code=503&times=3", "/status?code=500", "/status?code=429&times=1", "/status?code=404",
        "/hang", "/drop",
      }):enrich(function(path)
        return api:get(path, { timeout = path == "/hang" and "200ms" or nil }).status end)]] .. OUT,
      "--data data", 3)
    assert.equal("200\n200\n404\n", out)
    local seen, letters = service:stats().seen, Lookups.dead_letters(space)
    assert.same({ 4, 2, 1, 4 }, { seen["/status?code=500"], seen["/status?code=429&times=1"], seen["/status?code=404"],
      seen["/hang"] })
    assert.equal(("http:127.0.0.1:%d: GET got the status 500 (tried 4 times)"):format(service.port), letters[1].message)
    assert.matches("timed out: no answer within 0.2 s", letters[2].message, 1, true)
    assert.same({ 3, "enrich" }, { #letters, letters[3].step })
  end)

  it("follows the step's `timeout` and `retries`", function()
    local _, log = run(1, IN .. ':enrich(function() return api:get "/hang" end, { timeout = "200ms", retries = 1 })'
      .. OUT, "", 3)
    assert.matches("within 0.2 s (`timeout`) (tried 2 times)", log, 1, true)
  end)
end)

describe("a call", function()
  with_service()

  it("works in map_batch and each, with a client that is made on the spot", function()
    local out = run(30, IN .. [[:each(function(e) neap.http(url):post("/echo/" .. e.n, e) end)
      :map_batch(function(list)
        local echoed = neap.json.decode(neap.http(url, { retries = 0 }):post("/echo", list).body).body
        local results = {}
        for i, e in ipairs(neap.json.decode(echoed)) do results[i] = "item " .. e.n end
        return results
      end)]] .. OUT, "--workers 1")
    assert.equal(items(30), out)
    assert.equal(31, (service:counts()))
  end)

  it("is refused elsewhere, with the way out", function()
    local _, log = run(1, IN .. ":map(function(e) return name(e.n) end)" .. OUT, "", 3)
    assert.matches("neap.http cannot make a call in :map; use :enrich", log, 1, true)
    _, log = run(1, IN .. ":enrich(function(e) return e end):filter(function(e) return name(e.n) end)" .. OUT, "", 3)
    assert.matches("cannot make a call here; it works in :enrich, :map_batch", log, 1, true)
    _, log = run(1, "name(1) " .. IN .. OUT, "", 2)
    assert.matches("p.lua:1: neap.http cannot make a call at the top level", log, 1, true)
    assert.equal(0, (service:counts()))
  end)

  it("does not count towards the script's `timeout`", function()
    local out = run(1, 'neap.pipeline { timeout = "100ms" } ' .. IN
      .. ":each(function(e) name(e.n, { ms = 300 }) end):enrich(function(e) return name(e.n, { ms = 300 }) end)" .. OUT)
    assert.equal(items(1), out)
  end)

  it("can be caught with pcall, and saved with neap.cache", function()
    local out = run(40, [[local cache = neap.cache { size = 10 } ]] .. IN .. [[:enrich(function(e)
      local known = cache:get(e.n % 2)
      if known then return known end
      local ok, problem = pcall(api.get, api, "/status/" .. e.n % 2 .. "?code=500", { retries = 0 })
      cache:set(e.n % 2, tostring(ok) .. problem:match " %d+$")
      return cache:get(e.n % 2)
    end, { concurrency = 1 })]] .. OUT, "--workers 1")
    assert.equal(("false 500\n"):rep(40), out)
    assert.same({ 2, 1 }, { service:counts() })
  end)

  it("waits beside others from within the script's own coroutines", function()
    local out = run(4, IN .. [[:enrich(function(e)
      assert(not coroutine.running() and not pcall(coroutine.yield))
      local outer = coroutine.wrap(function()
        local inner = coroutine.create(function(a)
          local b = coroutine.yield(api:get("/gather/" .. a .. "?count=4").status)
          return name(b)
        end)
        coroutine.yield(select(2, coroutine.resume(inner, e.n)))
        coroutine.yield(select(2, coroutine.resume(inner, e.n)))
      end)
      assert(outer() == 200)
      return outer()
    end)]] .. OUT)
    assert.equal(items(4), out)
  end)

  it("works where Lua cannot yield, even when other events hold all of the concurrency", function()
    local out = run(200, IN .. [[:enrich(function(e)
      return e.n % 5 == 0 and tostring(e.n):gsub("%d+", name) or name(e.n, { ms = 1 })
    end, { concurrency = 3 })]] .. OUT, "--workers 3")
    assert.equal(items(200), out)
  end)
end)
