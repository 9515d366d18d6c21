local Listening = require "tests.support.listening"
local http = require "tests.support.http"
local process = require "tests.support.process"

describe("the body of a request", function()
  local site
  before_each(function() site = Listening.new() end)
  after_each(function() site:close() end)

  local function gzip(text)
    site.space:write("plain", text)
    return site.space:shell "gzip -c plain"
  end

  it("gives three events for three lines from curl, plain and chunked", function()
    site:copy()
    local lines = '{"n":1}\n{"n":2}\n{"n":3}\n'
    site.space:write("body", lines)
    for round, flag in ipairs { "", "-H 'Transfer-Encoding: chunked'" } do
      local command = ("curl -sS --noproxy '*' %s --data-binary @body http://127.0.0.1:%d/in"):format(flag, site.port)
      assert.equal('{"accepted":3}\n', site.space:shell(command))
      assert.equal(lines:rep(round), site:output())
    end
  end)

  it("holds one event, an array or lines, whose bytes are kept", function()
    site:copy()
    local exact = '{"z": 7.0, "a":340282366920938463463374607431768211455,"s":"\\u00e9","n":null,"e":[]}'
    site:assert_answer(200, '"accepted":1', exact)
    site:assert_answer(200, '"accepted":2', "[" .. exact .. ",\n 5]")
    site:assert_answer(200, '"accepted":2', exact .. "\r\n\r\n" .. exact)
    site:assert_answer(200, '"accepted":1', '{\n  "laid": [\n    "out"\n  ]\n}\n')
    site:assert_answer(200, '"accepted":0', "[]")
    assert.equal(table.concat({ exact, exact, "5", exact, exact, '{"laid":["out"]}', "" }, "\n"), site:output())
  end)

  it("is refused whole if one event is bad, which the answer names", function()
    site:copy()
    site:assert_answer(400, "event 2, on line 3: invalid JSON", '{"n":1}\n\n{"n":}\n{"n":3}')
    site:assert_answer(400, "event 3, on line 1: invalid JSON", '[1,2,{"n" 3}]')
    site:assert_answer(400, "the array's closing bracket", "[1,{}")
    site:assert_answer(400, "event 1", '"\255"')
    site:assert_answer(400, "event 1", ("["):rep(100000) .. ("]"):rep(100000))
    site:assert_answer(400, "the body is empty", "")
    site:assert_answer(200, "", '{"n":4}')
    site:stop()
    assert.equal('{"n":4}\n', site:output())
    assert.equal("", site.space:neap("dead list p --data data").out)
  end)

  it("is refused whole if one event does not fit the type", function()
    site:copy("type = neap.record('Order', { { 'id', 'integer' }, { 'qty', 'integer', default = 1 } })")
    local answer = site:assert_answer(400, "event 2, on line 1: ", '[{"id":1},{"id":2,"qty":"many"}]')
    assert.matches("qty", answer.body)
    site:assert_answer(200, "", '[{"id":3,"other":true}]')
    assert.equal('{"id":3,"qty":1}\n', site:output())
  end)

  it("is accepted if a step fails on it, since the dead letter is kept", function()
    site:copy("", ":map(function(e) return e.o.x end)")
    site:assert_answer(200, '"accepted":2', '{}\n{"o":{"x":1}}')
    assert.equal("1\n", site:output())
    assert.matches("attempt to index", site.space:neap("dead list p --data data").out)
  end)

  for format, case in pairs {
    jsonl = { "[1,2]\n[3]", "[1,2]\n[3]\n" },
    lines = { "red\r\n{\nblue", '"red"\n"{"\n"blue"\n' },
    bytes = { "a\0\nb", '"a\\u0000\\nb"\n' },
    tsv = { "sku\tqty\nk9\t4\n", '{"sku":"k9","qty":"4"}\n' },
  } do
    it("is read as " .. format, function()
      site:copy(("format = %q"):format(format))
      site:assert_answer(200, "", case[1])
      assert.equal(case[2], site:output())
    end)
  end

  it("keeps its own CSV columns among other requests", function()
    site:copy "format = 'csv'"
    local connections = {}
    for i = 1, 40 do connections[i] = assert(http.connect(site.port)) end
    for i, connection in ipairs(connections) do
      connection:send(http.request("/in", ("c%d,n\nx,%d\n"):format(i % 3, i)))
    end
    for i, connection in ipairs(connections) do
      assert.equal(200, connection:answer().status)
      connection:close()
      assert.matches(('{"c%d":"x","n":"%d"}'):format(i % 3, i), site:output(), 1, true)
    end
    site:assert_answer(400, "event 2, on line 3", 'a,b\n1,2\n3,"4\n')
  end)

  it("may be far larger than a batch", function()
    site:copy()
    local lines = ('{"text":"' .. ("x"):rep(100) .. '"}\n'):rep(200000)
    site:assert_answer(200, '"accepted":200000', lines)
    assert.is_true(lines == site:output())
    site:assert_answer(413, "more than 1000000 events", ("1\n"):rep(1000001))
  end)

  it("may be gzip, which is measured after decompression", function()
    site:copy "max_body = 2000"
    local headers, lines = { "Content-Encoding: gzip" }, ("1\n"):rep(1000)
    site:assert_answer(413, "once it is decompressed", gzip(lines .. "1"), headers)
    site:assert_answer(413, "once it is decompressed", gzip(lines:rep(500)), headers)
    site:assert_answer(400, "cut short", gzip(lines):sub(1, -5), headers)
    site:assert_answer(400, "corrupt", lines, headers)
    site:assert_answer(415, "gzip", lines, { "Content-Encoding: br" })
    site:assert_answer(200, '"accepted":1000', gzip(lines), headers)
    assert.equal(lines, site:output())
  end)

  it("is refused past max_body, before it is sent if its length is declared", function()
    site:copy "max_body = '1KB'"
    for _, start in ipairs {
      http.head("/in", { "Content-Length: 99999999999" }),
      http.head("/in", { "Content-Length: 2000", "Expect: 100-continue" }),
      http.head("/in", { "Transfer-Encoding: chunked" }) .. "ffff\r\n" .. ("1\n"):rep(1000),
    } do
      local connection = assert(http.connect(site.port))
      connection:send(start)
      assert.equal(413, connection:answer().status)
      connection:close()
    end
    -- This client reads only when it has sent all.
    site:assert_answer(413, "over the limit", ("1\n"):rep(10000000))
    assert.equal("", site:output())
  end)

  it("is given up when it trickles, while other clients are served", function()
    site:copy "timeout = '200ms'"
    local slow = assert(http.connect(site.port))
    slow:send(http.head("/in", { "Content-Length: 1000000" }))
    repeat
      slow:send "1\n"
      process.sleep(0.01)
      site:assert_answer(200, "", "[]")
    until slow:has_heard()
    assert.equal(408, slow:answer().status)
    slow:close()
    assert.equal("", site:output())
  end)

  it("gives nothing if its client leaves halfway", function()
    site:copy()
    local connection = assert(http.connect(site.port))
    connection:send(http.request("/in", "1\n2\n3\n"):sub(1, -3))
    connection:close()
    site:assert_answer(200, "", "4")
    site:stop()
    assert.equal("4\n", site:output())
  end)
end)
