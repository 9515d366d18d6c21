-- What a replay leaves, refuses and survives, and dropping. replay_kinds_spec.lua has each kind of letter.
local Replaying = require "tests.support.replaying"
local process = require "tests.support.process"

local PLAIN = "show(input():map(function(e) trip(e.n % 2 == 0) return e end))"
local COUNTS = ':reduce("counts", { seed = 0, add = function(n) return n + 1 end })'

local subject, space

local function with_events(count)
  before_each(function()
    subject = Replaying.new(count)
    space = subject.space
  end)
  after_each(function() subject:close() end)
end

local function fail_first(body, flags)
  subject:script(body)
  subject:run(3, "--set broken=true " .. (flags or ""))
end

local function numbers(name)
  local found = {}
  for n in space:read(name or "out/main.jsonl"):gmatch '"n":(%d+)' do found[#found + 1] = n end
  return table.concat(found, " ")
end

describe("a replay", function()
  with_events(6)

  it("goes before new input, and only once", function()
    fail_first(PLAIN)
    space:append("in.jsonl", Replaying.events(7, 8))
    assert.matches("replayed 3 dead letters, of which 0 failed again", subject:run(0, "--replay"))
    assert.matches("replayed 0 dead letters", subject:run(0, "--replay"))
    assert.equal("1 3 5 2 4 6 7 8", numbers())
  end)

  it("needs a data directory, which may be new", function()
    subject:script(PLAIN)
    assert.matches("needs %-%-data", space:neap("run p.lua --replay").err)
    assert.matches("goes with %-%-replay", subject:run(2, "--force"))
    assert.matches("replayed 0 dead letters", subject:run(0, "--replay"))
  end)

  it("does not stop at letters that fail again, whatever `on_error` is", function()
    fail_first(PLAIN)
    subject:script('neap.pipeline { on_error = "stop" } ' .. PLAIN:gsub("e.n %% 2 == 0", "e.n < 5"))
    assert.matches("3 dead letters, of which 2 failed again", subject:run(3, "--replay --set broken=true"))
    assert.same({ "4 5", "2 4", "1 3 5 6" }, { subject:each "id", subject:each "line", numbers() })
  end)

  it("leaves an event that was cut short", function()
    space:write("in.jsonl", '{"n":2}\n{"n":4,"pad":"' .. ("x"):rep(3000) .. '"}\n{"n":6}\n')
    fail_first((PLAIN:gsub("input%(%)", 'neap.from(neap.file("in.jsonl", { max_event = 1024 }))')))
    assert.matches("dead letter 2 stays: only a part of the event could be read", subject:run(3, "--replay"))
    assert.same({ "2", "true", "2 6" }, { subject:each "id", subject:each "cut_short", numbers() })
  end)

  it("leaves a listed value that could not be kept, and takes the others as they were", function()
    fail_first "show(neap.from(neap.list { { n = 1 }, { n = 2, f = pass } }):map(function(e) trip(true) return e end))"
    subject:script "show(neap.from(neap.list { { n = 8 }, { n = 9 } }))"
    assert.matches("dead letter 2 stays: what failed could not be kept", subject:run(3, "--replay"))
    assert.equal("1", numbers())
  end)

  it("leaves letters whose source or step is gone, until it is back", function()
    local body = 'show(keyed():map(function(e) trip(e.n == 1) return e end)'
      .. ':process("seen", function(e) trip(e.n > 4) return e end))'
    fail_first(body)
    space:write("other.jsonl", "")
    subject:script 'show(neap.from(neap.file "other.jsonl"):process("renamed", pass))'
    local log = subject:run(3, "--replay")
    assert.matches('dead letter 1 stays: the script no longer has the source "file:in.jsonl"', log)
    assert.matches('2 dead letters stay, from id 2 on: the script no longer has the place "seen"', log)

    subject:script 'show(neap.from(neap.file "other.jsonl"):process("seen", function(e) trip(e.n == 6) return e end))'
    subject:run(3, "--replay --set broken=true")
    assert.same({ "1 4", "file:in.jsonl file:in.jsonl" }, { subject:each "id", subject:each "source" })
    subject:script(body)
    subject:run(0, "--replay")
    assert.equal("2 3 4 5 1 6", numbers())
  end)

  it("finds its place after steps are added before it, at another level", function()
    fail_first 'show(keyed():process("seen", function(e) trip(e.n > 4) return e end))'
    subject:script [[show(input():map(function() return nil end):process("new", pass)
      :key_by(function(e) return e.k end):process("seen", pass))]]
    subject:run(0, "--replay")
    assert.equal("1 2 3 4 5 6", numbers())
  end)

  it("tells the streams of one table apart by where they lead", function()
    local ROWS = 'local rows = keyed():to_table "rows" '
    local function stream(name) return ("show(rows:to_stream():filter(pass), %q) "):format(name) end
    fail_first(ROWS .. stream "a" .. 'show(rows:to_stream():map(function(e) trip(e.n > 4) return e end), "b")')
    subject:script(ROWS .. stream "a")
    assert.matches('"to_stream after rows" that leads to file:out/b.jsonl', subject:run(3, "--replay"))
    subject:script(ROWS .. stream "c" .. stream "b" .. stream "a")
    subject:run(0, "--replay")
    assert.same({ "1 2 3 4 5 6", "1 2 3 4 5 6" }, { numbers "out/a.jsonl", numbers "out/b.jsonl" })
    assert.equal("", space:read "out/c.jsonl" or "")
  end)

  it("needs --force for a letter that could overwrite a table's row, and not for a total", function()
    fail_first([[
      local events = keyed()
      events:process("clean", function(e) trip(e.n == 1) return e end):to_table "latest"
      events:process("check", function(e) trip(e.n == 2) return e end)]] .. COUNTS .. ':to_stream():to_table "totals"')
    space:append("in.jsonl", Replaying.events(8, 8))
    subject:run(0, "")
    assert.matches('letter 1 stays: a newer row of the table "latest" could be overwritten; --force',
      subject:run(3, "--replay"), 1, true)
    assert.equal("1\n", space:neap("get p totals k2 --data data").out)
    assert.matches('"n":8', space:neap("get p latest k1 --data data").out)
    subject:run(0, "--replay --force")
    assert.matches('"n":1', space:neap("get p latest k1 --data data").out)
  end)

  it("needs --force for a record on its way to a table, and keeps it if that stops the run", function()
    local TABLE = 'keyed():map(function(e) trip(e.n == 1) return e end):to_table "latest"'
    fail_first(TABLE)
    assert.matches("%-%-force", subject:run(3, "--replay"))
    subject:script(TABLE .. ":map(function(e) assert(e.n > 1) return e end, { name = 'checked' })")
    assert.matches("a table cannot skip a change", subject:run(1, "--replay --force"))
    assert.equal("1", subject:each "id")
  end)

  it("looks rows up once their table is read", function()
    space:write("names.jsonl", "")
    fail_first [[
      local events = keyed()
      local names = neap.from(neap.file "names.jsonl"):key_by(function(e) return e.k end):to_table "names"
      show(events:left_join(names, function(e, row) return (e.n ~= 2 or row.k) and e end))]]
    space:append("names.jsonl", '{"k":"k2"}\n')
    subject:run(0, "--replay")
    assert.equal("1 3 4 5 6 2", numbers())
  end)

  it("never opens a closed window again, but lets a late event into one that is open", function()
    space:write("in.jsonl", '{"k":"a","t":100}\n{"k":"a","t":9000}\n{"k":"a","t":200}\n{"k":"a","t":2500}\n')
    space:write("in2.jsonl", '{"k":"b","t":2100}\n')
    fail_first([[show(neap.from(neap.file "in*.jsonl"):key_by(function(e) return e.k end)
      :timestamp(function(e) return e.t end, { unit = "ms" }):window { size = "1s", grace = "0s" }]] .. COUNTS .. ")")
    assert.equal("3 4", subject:each "line")
    subject:run(3, "--replay --final")
    assert.equal("3", subject:each "line")
    assert.matches("is late", subject:each "message")
    local totals = {}
    for from, key, n in space:read("out/main.jsonl"):gmatch '"from":(%d+),"key":"(.)".-"value":(%d+)' do
      totals[#totals + 1] = key .. from .. "=" .. n
    end
    assert.equal("a0=1 a2000=1 b2000=1 a9000=1", table.concat(totals, " "))
  end)

  it("migrates a window's result that an older version made", function()
    local WINDOW = 'show(timed():window { size = "1h" }:reduce("counts", { seed = 0, add = pass%s })'
      .. ":map(function(v) trip(true) return v end))"
    fail_first(WINDOW:format "", "--final")
    subject:script(WINDOW:format ", version = 2, migrate = function(old, version) return { n = old + version } end")
    subject:run(0, "--replay")
    assert.equal("1 1 1 1 1 1", numbers())
  end)

  it("runs an event that had passed `timeout`", function()
    fail_first [[neap.pipeline { timeout = broken and "100ms" or "60s" }
      show(keyed():process("seen", function(e) while broken and e.n == 2 do end return e end))]]
    subject:run(0, "--replay")
    assert.equal("1 3 4 5 6 2", numbers())
  end)
end)

describe("a long replay", function()
  with_events(40000)

  it("takes turns with live input", function()
    fail_first(PLAIN)
    space:append("in.jsonl", Replaying.events(40001, 40001))
    local run = space:start "run p.lua --data data --replay --follow --workers 3"
    process.await("the replay", function() return run.err():find "replayed 20000 dead letters" end)
    assert.same({}, subject:letters())
    run:signal "TERM"
    assert.equal(0, run:wait())
    assert.matches(" 40001 .* 40000$", numbers())
    assert.equal(subject:expected(), subject:lines "out")
  end)

  it("keeps `dead drop` out while it runs, and loses nothing when it is stopped", function()
    fail_first(PLAIN)
    -- Its sink is a pipe that nobody reads yet, so it cannot finish.
    space:shell "mkfifo pipe"
    subject:script "local events = input() show(events) events:to(neap.stdout())"
    local reader = space:spawn "exec 3<pipe; while [ ! -e go ]; do sleep 0.01; done; exec cat <&3"
    local run = space:start "run p.lua --data data --replay --workers 1 >pipe"
    process.await("the replay", function() return space:read("out/main.jsonl"):find '"n":2,' end)
    local refused = space:neap "dead drop p --data data"
    assert.equal(1, refused.status)
    assert.matches("being replayed", refused.err)
    run:signal "TERM"
    space:write("go", "")
    assert.same({ 0, 0 }, { run:wait(), reader:wait() })
    assert.equal(20000, tonumber(run.err():match "replayed (%d+)") + #subject:letters())
    subject:run(0, "--replay")
    assert.equal(subject:expected(), subject:lines "out")
  end)
end)

describe("neap dead drop", function()
  with_events(20)

  local function drop(words)
    return space:neap("dead drop p --data data " .. words)
  end

  it("removes the given letters or all, and gives no id again", function()
    fail_first(PLAIN)
    assert.same({ status = 0, out = "dropped 4 dead letters\n", err = "" }, drop "10 4 1 5 4")
    assert.same({ "2 3 6 7 8 9", "4 6 12 14 16 18" }, { subject:each "id", subject:each "line" })
    assert.equal('{"dropped":2}\n', drop("3 6 --json").out)
    assert.equal("dropped 4 dead letters\n", drop("").out)
    space:append("in.jsonl", Replaying.events(22, 22))
    subject:run(3, "--set broken=true")
    assert.equal("11", subject:each "id")
  end)

  it("removes nothing if an id is wrong", function()
    fail_first(PLAIN)
    drop "2"
    for words, status in pairs { ["1 2"] = 1, ["1 11"] = 1, ["1 x"] = 2, ["0"] = 2, ["''"] = 2 } do
      assert.equal(status, drop(words).status, words)
    end
    assert.matches("no dead letter 2, so none was dropped", drop("1 2").err)
    assert.equal(9, #subject:letters())
    assert.equal(1, space:neap("dead drop p --data nowhere").status)
    assert.is_nil(space:read "nowhere/neap.lock")
  end)

  it("works while the pipeline runs, and what it removes is not replayed", function()
    subject:script(PLAIN)
    local run = space:start "run p.lua --data data --follow --set broken=true"
    process.await("the letters", function() return space:neap("dead list p --data data").out:find '"id":10,' end)
    assert.equal(0, drop("2 3 4 5 6 7 8 9").status)
    run:signal "TERM"
    run:wait()
    subject:run(0, "--replay")
    assert.matches(" 19 2 20$", numbers())
  end)
end)
