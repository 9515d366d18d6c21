local Listening = require "tests.support.listening"
local cjson = require "cjson"
local http = require "tests.support.http"
local process = require "tests.support.process"

describe("an HTTP source", function()
  local site
  before_each(function() site = Listening.new() end)
  after_each(function() site:close() end)

  it("shares its port with other paths and methods", function()
    site:run [[
      neap.from(neap.http "URL/a%20b"):to(neap.file "a.jsonl")
      neap.from(neap.http("URL/a%20b", { name = "puts", method = { "put", "PATCH" } })):to(neap.file "b.jsonl")
      neap.from(neap.http "URL"):to(neap.file "c.jsonl")]]
    assert.equal(200, http.post(site.port, "/%61%20b?ignored=1", "1").status)
    assert.equal(200, http.post(site.port, "/a%20b", "2", { method = "PUT" }).status)
    assert.equal(200, http.post(site.port, "/", "3").status)
    assert.equal(404, http.post(site.port, "/a%20b/", "4").status)
    assert.equal(404, http.post(site.port, "/a%20b%00", "5").status)
    local answer = http.post(site.port, "/a%20b", "", { method = "GET" })
    assert.same({ 405, "POST, PUT, PATCH" }, { answer.status, answer.headers.allow })
    assert.equal("1\n2\n3\n", site.space:shell "cat a.jsonl b.jsonl c.jsonl")
  end)

  it("answers requests that are sent ahead on one connection, in order", function()
    site:copy()
    local connection = assert(http.connect(site.port))
    connection:send(http.request("/in", "1") .. http.request("/no", "2") .. http.request("/in", "{")
      .. http.request("/in", "4"))
    for _, status in ipairs { 200, 404, 400, 200 } do assert.equal(status, connection:answer().status) end
    connection:close()
    assert.equal("1\n4\n", site:output())
  end)

  it("answers a client that has closed its sending half", function()
    site:copy()
    local connection = assert(http.connect(site.port))
    connection:send(http.request("/in", "1"))
    connection:stop_sending()
    assert.equal(200, connection:answer().status)
    connection:close()
  end)

  it("refuses oversized headers, and what is not HTTP", function()
    site:copy()
    for text, status in pairs {
      [http.request("/in", "1", { "X-Long: " .. ("x"):rep(33000) })] = 431,
      [http.request("/in?" .. ("x"):rep(33000), "1")] = 414,
      [http.head("/in", { "Content-Length: -1" })] = 400,
      ["POST /in HTTP/1.1\r\nno colon\r\n\r\n"] = 400,
    } do
      local connection = assert(http.connect(site.port))
      connection:send(text)
      assert.equal(status, connection:answer().status)
      connection:close()
    end
    site:assert_answer(200, "", "2", { "X-Long: " .. ("x"):rep(16000) })
    assert.equal("2\n", site:output())
  end)

  it("asks for its token, and keeps credentials out of meta, the log and the store", function()
    site.space:write("word", "open-sesame-77\n")
    site:run([[
      local word = neap.secret "word"
      neap.from(neap.http("URL/in", { token = neap.env "PLAIN" }))
        :map(function(e, meta) return e == 1 and meta.headers or error("no " .. neap.env "PLAIN") end)
        :to(neap.file "out.jsonl")]], "--data data --verbose", { env = { PLAIN = "hush-4242" } })
    for _, wrong in ipairs { "X: y", "Authorization: Bearer hush-424", "Authorization: Bearer hush-42422",
      "Authorization: Basic hush-4242", "Authorization: Bearer " } do
      assert.equal("Bearer", site:assert_answer(401, "token", "1", { wrong }).headers["www-authenticate"])
    end
    site:assert_answer(200, "", "1\n2", { "authorization: bearer hush-4242", "Cookie: a=b", "X-Api-Key: k",
      "X_Auth: k", "X-Shop-Token: k", "X-Word: open-sesame-77", "X-Author: Ada", "Idempotency-Key: 7" })
    assert.same({ host = "test", ["content-length"] = "3", ["x-word"] = "[secret]", ["x-author"] = "Ada",
      ["idempotency-key"] = "7" }, cjson.decode(site:output()))
    assert.not_matches("hush", site:stop())
    assert.equal(1, site.space:spawn("grep -rq hush data").finish().status)
  end)

  it("gives each event the headers of its own request, also after a key", function()
    site:copy("", [[:key_by(function(n) return n % 3 end)
      :process("seen", function(n, _, meta) return n - meta.headers["x-n"] end)]])
    local connections = {}
    for i = 1, 30 do connections[i] = assert(http.connect(site.port)) end
    for i, connection in ipairs(connections) do
      connection:send(http.request("/in", ("[%d,%d]"):format(i, i), { "X-N: " .. i }))
    end
    for _, connection in ipairs(connections) do
      assert.equal(200, connection:answer().status)
      connection:close()
    end
    assert.equal(("0\n"):rep(60), site:output())
  end)

  it("shows verify the body as it was sent, and every header", function()
    site:copy [[verify = function(body, headers)
      return headers["X-Length"] == tostring(#body) and headers.authorization == "a, b" or nil
    end]]
    site.space:write("plain", "[1, 2]")
    local packed = site.space:shell "gzip -c plain"
    local function signed(length, ...)
      return { "x-length: " .. length, "Authorization: a", "Authorization: b", ... }
    end
    site:assert_answer(401, "verify", "[1, 2]", signed(5))
    site:assert_answer(401, "verify", "not even JSON")
    site:assert_answer(200, "", " 0 \n", signed(4))
    site:assert_answer(200, "", packed, signed(#packed, "Content-Encoding: gzip"))
    assert.equal("0\n1\n2\n", site:output())
  end)

  it("answers 500 and goes on when verify raises or never returns", function()
    site:run [[neap.pipeline { timeout = "100ms" }
      neap.from(neap.http("URL/in", { verify = function(body)
        while body == "1" do neap.uuid() end
        return body ~= "2" or error "private words"
      end })):to(neap.file "out.jsonl")]]
    assert.not_matches("private", site:assert_answer(500, "see the log", "2").body)
    site:assert_answer(500, "see the log", "1")
    site:assert_answer(200, "", "3")
    assert.matches("p.lua:4: private words", site:stop(), 1, true)
    assert.equal("3\n", site:output())
  end)

  it("answers while another source has an endless backlog and no checkpoint is due", function()
    site.space:shell "mkfifo pipe"
    site.space:spawn "exec yes 1 >pipe"
    site:run [[neap.pipeline { checkpoint = "1h" }
      neap.from(neap.file("pipe", { format = "jsonl" })):map(function(n) return neap.hash.sha256(n .. "") end)
        :to(neap.null { name = "hashes" })
      neap.from(neap.http "URL/in"):to(neap.file "out.jsonl")]]
    for n = 1, 5 do site:assert_answer(200, "", tostring(n)) end
    assert.equal("1\n2\n3\n4\n5\n", site:output())
  end)

  it("answers 503 while its pipeline is full, and takes none of that", function()
    site.space:shell "mkfifo pipe"
    local reader = site.space:spawn "exec sh -c 'while [ ! -e go ]; do sleep 0.01; done; exec cat' <pipe"
    site:script "neap.from(neap.http('URL/ready', { max_body = '200MB' })):to(neap.stdout())"
    site:start "--data data >pipe"
    local large, stuck = '"' .. ("x"):rep(1000000) .. '"' .. (" "):rep(140000000), {}
    for i = 1, 2 do
      stuck[i] = assert(http.connect(site.port))
      stuck[i]:send(http.request("/ready", large))
    end
    local refused = process.await("an answer", function()
      return stuck[1]:has_heard() and 1 or stuck[2]:has_heard() and 2
    end)
    local answer = stuck[refused]:answer()
    assert.same({ 503, "1" }, { answer.status, answer.headers["retry-after"] })
    site.space:write("go", "")
    assert.equal(200, stuck[3 - refused]:answer().status)
    for _, connection in ipairs(stuck) do connection:close() end
    site:stop()
    assert.equal(1000003, #reader.finish().out)
  end)

  it("keeps listening without --follow or --data, and says what that means", function()
    site:run("neap.from(neap.http 'URL/in'):to(neap.file 'out.jsonl')", "")
    site:assert_answer(200, "", "1")
    assert.equal("1\n", site:output())
    assert.matches("listening on http://127.0.0.1:%d+/in; without %-%-data", site:stop())
  end)

  it("commits and answers a request that is on its way at SIGTERM", function()
    site:copy()
    local connection = assert(http.connect(site.port))
    connection:send(http.head("/in", { "Content-Length: 1", "Expect: 100-continue" }))
    assert.equal(100, connection:answer().status)
    site.child:signal "TERM"
    process.sleep(0.05)
    connection:send "7"
    assert.equal(200, connection:answer().status)
    connection:close()
    site:stop()
    assert.equal("7\n", site:output())
  end)

  it("never answers 200 for the event that stops its pipeline", function()
    site:run [[neap.pipeline { on_error = "stop" }
      neap.from(neap.http "URL/in"):map(function(e) return e.n + 1 end):to(neap.file "out.jsonl")]]
    site:assert_answer(200, "", '{"n":1}')
    site:assert_answer(503, "before it had committed", '{"n":2}\n{}')
    assert.equal(1, site.child:wait())
    site:start()
    assert.equal("2\n", site:output())
  end)

  it("says when its port or route is taken", function()
    local port, release = http.occupy_port()
    site.space:script(("neap.from(neap.http 'http://localhost:%d/in'):to(neap.null())"):format(port))
    local result = site.space:neap "run p.lua"
    release()
    assert.equal(1, result.status)
    assert.matches(("p.lua:1: cannot listen on 127.0.0.1:%d: the port is taken"):format(port), result.err, 1, true)
    site:script "neap.from(neap.http 'URL/in'):merge(\nneap.from(neap.http('URL/in', { name = 'b' }))):to(neap.null())"
    assert.matches("p.lua:2: another source of this pipeline has that route", site.space:neap("run p.lua").err)
  end)

  for arguments, message in pairs {
    ["'https://127.0.0.1:1/'"] = "cannot speak TLS",
    ["'127.0.0.1:1/in'"] = "must look like",
    ["'http://me:hush@127.0.0.1:1/'"] = "use `token`",
    ["'http://127.0.0.1:1/in?key=hush'"] = "use `token`",
    ["'http://shop.invalid:1/'"] = "is not an address to listen on",
    ["'http://127.0.0.1:0/'"] = "needs a port",
    ["'URL', { token = '' }"] = "`token` must have",
    ["'URL', { token = 'hush\\n' }"] = "`token` must have",
    ["'URL', { method = 'SEND' }"] = "`method` must be",
    ["'URL', { max_body = '1GB' }"] = "`max_body` must be",
    ["'URL', { delimiter = ';' }"] = "is for CSV and TSV",
    ["'URL', { verify = function(body) seen[body] = true end }"] = "seen",
  } do
    it("is refused at load as neap.http(" .. arguments .. ")", function()
      site:script(("local seen = {}; neap.from(neap.http(%s)):to(neap.null())"):format(arguments))
      local result = site.space:neap "check p.lua"
      assert.equal(2, result.status)
      assert.matches(message, result.err, 1, true)
      assert.not_matches("hush", result.err)
    end)
  end
end)
