local Queues = require "tests.support.queues"
local process = require "tests.support.process"

describe("neap queue", function()
  local q

  before_each(function() q = Queues.new() end)
  after_each(function() q:close() end)

  local function assert_fails(status, complaint, arguments, stdin)
    local result = q:try(arguments, stdin)
    assert.are.equal(status, result.status, result.err)
    assert.truthy(result.err:find(complaint, 1, true), result.err)
  end

  -- Lines of about 1 KB that compress badly.
  local function noise(count)
    local lines, numbers = {}, {}
    for i = 1, count do
      for j = 1, 100 do numbers[j] = math.random(1e9) end
      lines[i] = "[" .. table.concat(numbers, ",") .. "]\n"
    end
    return table.concat(lines)
  end

  it("put takes a byte-order mark, CRLF, blank lines and no last newline", function()
    local receipt = q:decoded("queue put a --json", '\239\187\191{"a":1}\r\n\n[2]\n3')[1]
    local events = q:read "a"
    assert.are.equal('{"a":1} [2] 3', q:payloads "a")
    assert.are.same({ stored = 3, first = events[1].eid, last = events[3].eid }, receipt)
    assert.are.equal("stored 0 events\n", q:neap "queue put a")
  end)

  it("put names a bad line, and stores exactly what is before it", function()
    assert_fails(1, "nothing was stored", "queue put a", "{\n1\n")
    assert_fails(1, "line 2: invalid JSON", "queue put b", '1\n"\255"\n2\n')
    assert.are.same({ "", "1" }, { q:payloads "a", q:payloads "b" })
    local result = q:try("queue put c", noise(20000) .. "\noops\n1\n")
    local listed = q:listed "c"
    assert.are.same({ 1, 20000 }, { result.status, listed.events })
    assert.truthy(result.err:find "line 20002: ")
    local stored = ("first 20000 events were stored (%s to %s)"):format(listed.first, listed.last)
    assert.truthy(result.err:find(stored, 1, true))
  end)

  it("put commits while its input is still open, and read follows", function()
    q:put("a", "1")
    local reader = q:start "queue read a --follow --limit 3"
    q.space:spawn("(echo 2; until [ -e go ] || [ ! -e data ]; do sleep 0.01; done; echo 3) | "
      .. process.quote(q.space.binary) .. " queue put a --data data")
    process.await("the second event", function() return reader.out():find '"payload":2' end)
    q.space:write("go", "")
    assert.truthy(reader.finish().out:find '"payload":3}\n$')
  end)

  it("read takes a range", function()
    local events = q:put("a", "1 2 3 4")
    assert.are.equal("3", q:payloads("a", "--limit 1 --start " .. events[2].eid))
    assert.are.equal("1 2", q:payloads("a", "--start z/2 --stop " .. events[2].eid))
    assert.are.equal("", q:payloads("a", "--limit 0"))
  end)

  it("list shows sizes and readers", function()
    local events = q:put("a", "1 2 3")
    q:run("p", 'neap.from(neap.queue("a", { limit = 1, name = "own" })):to(neap.queue "b")')
    local listed = q:listed "a"
    assert.are.same({ 3, events[1].eid, events[3].eid }, { listed.events, listed.first, listed.last })
    assert.are.same({ { pipeline = "p", position = events[1].eid, lag = 2 } }, listed.readers)
    assert.truthy(q:neap("queue list"):find "^QUEUE .*\na +3 +%d+ +z/%S+ +p %(2 unread%)\nb +1 .*%-\n$")
  end)

  it("trim spares unread events unless forced, and eids go on rising", function()
    local events = q:put("a", "1 2 3 4 5")
    local reader = 'neap.from(neap.queue("a", { limit = 2 })):to(neap.stdout())'
    q:run("p", reader)
    assert_fails(1, '"p" has yet to read ' .. events[3].eid, "queue trim a --before " .. events[4].eid)
    assert.are.equal("trimmed 2 events\n", q:neap("queue trim a --before " .. events[3].eid))
    assert.are.equal("3 4 5", q:payloads "a")
    assert_fails(1, "has no event", "queue trace a " .. events[1].eid)
    assert.are.same({ { trimmed = 1 } }, q:decoded("queue trim a --json --force --before " .. events[4].eid))
    assert.are.equal("4\n5\n", q:run("p", reader))
    assert.are.equal("trimmed 2 events\n", q:neap "queue trim a --before z/2200")
    assert.is_true(q:put("a", "6")[1].eid > events[5].eid)
    assert.are.equal("6\n", q:run("p", reader))
  end)

  it("trim gives the disk back", function()
    q:neap("queue put a", noise(60000))
    q:neap "queue trim a --before latest"
    assert.is_true(tonumber(q.space:shell "du -sk data":match "%d+") < 1000)
  end)

  it("trace says when ancestors are trimmed", function()
    q:put("a", "1")
    q:run("p", 'neap.from(neap.queue "a"):to(neap.queue "b")')
    q:neap "queue trim a --before latest"
    local gap = q:decoded("queue trace b " .. q:read("b")[1].eid)[2]
    assert.are.same({ "a", 1, 0 }, { gap.source, gap.units, gap.found })
  end)

  it("refuses what makes no sense", function()
    assert_fails(1, "no neap data", "queue trim a --before latest")
    assert_fails(1, "no neap data", "queue list")
    q:put("a", "1")
    assert_fails(1, 'no queue "b"', "queue read b")
    assert_fails(2, "--start: ", "queue read a --start yesterday")
    assert_fails(2, "--limit takes", "queue read a --limit=-1")
    assert_fails(2, "--before", "queue trim a")
    assert_fails(2, "not an eid", "queue trace a 7")
    assert_fails(1, "has no event", "queue trace a z/2")
    assert_fails(2, "1 to 200 bytes", "queue put ''")
  end)
end)
