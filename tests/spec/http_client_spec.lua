-- neap.http as a client, against real servers.
local Lookups = require "tests.support.lookups"
local Workspace = require "tests.support.workspace"
local certificate = require "tests.support.certificate"
local cjson = require "cjson"

local space, service

-- Runs each expression in an :enrich, and gives its value, or the message of its error.
local function results(expressions, before, environment)
  service:script((before or "") .. [[
    local function echoed(response) return neap.json.decode(response.body) end
    local cases = { function() return ]] .. table.concat(expressions, " end,\nfunction() return ") .. [[ end }
    local numbers = {}
    for i = 1, #cases do numbers[i] = i end
    neap.from(neap.list(numbers)):enrich(function(i) return { (select(2, pcall(cases[i]))) } end):to(neap.stdout())]])
  local run, found = space:neap("run p.lua", { env = environment }), {}
  assert.equal(0, run.status, run.err)
  for line in run.out:gmatch "[^\n]+" do found[#found + 1] = cjson.decode(line)[1] end
  return found
end

local function result(expression, before)
  return results({ expression }, before)[1]
end

-- `cases` holds pairs of an expression and its value, or with `as_part` a part of its text.
local function expect(cases, before, as_part)
  local expressions = {}
  for i, case in ipairs(cases) do expressions[i] = case[1] end
  local found = results(expressions, before)
  for i, case in ipairs(cases) do
    if as_part then assert.matches(case[2], found[i], 1, true, case[1]) else assert.same(case[2], found[i], case[1]) end
  end
end

local function expect_errors(cases, before)
  expect(cases, before, true)
end

describe("the HTTP client", function()
  before_each(function()
    space = Workspace.new()
    service = Lookups.start(space)
  end)
  after_each(function() space:close() end)

  it("gives the status, the headers and the body", function()
    assert.same({ status = 404, headers = { ["content-length"] = "2" }, body = "no" },
      result 'api:get "/status?code=404"')
    local headers = result 'api:get("/echo").headers'
    assert.same({ "a, b", "" }, { headers["x-twice"], headers["x-empty"] })
  end)

  it("has each method, one after another on one connection", function()
    local sent = result [[(function()
      local list = {}
      local function note(response)
        local seen = response.body ~= "" and echoed(response)
        list[#list + 1] = seen and seen.method .. " " .. (seen.headers["content-type"] or "-") .. " " .. seen.body or ""
      end
      note(api:post("/echo", { id = neap.int "7816196644092205130", text = 'a"\n' }))
      note(api:head "/echo")
      note(api:put("/echo", "a\0b", { headers = { ["content-type"] = "x/y" } }))
      note(api:get "/echo")
      note(api:patch "/echo")
      note(api:delete "/echo")
      note(api:options "/echo")
      note(api:request("purge", "/echo", 5))
      return list
    end)()]]
    assert.same({
      [[POST application/json {"id":7816196644092205130,"text":"a\"\n"}]], "", "PUT x/y a\0b", "GET - ",
      "PATCH text/plain; charset=utf-8 ", "DELETE - ", "OPTIONS - ", "PURGE text/plain; charset=utf-8 5",
    }, sent)
    assert.equal(1 + 1, service:stats().connections)
  end)

  it("keeps a path on its host and under its base, and text in a query as text", function()
    local function target(arguments) return ("echoed(based:get(%s)).target"):format(arguments) end
    expect({
      { target "", "/echo/v1?key=k" },
      { target '"a"', "/echo/v1/a?key=k" },
      { target '"?x=1"', "/echo/v1?key=k&x=1" },
      { target '"//other.invalid/"', "/echo/v1//other.invalid/?key=k" },
      { target '"@other.invalid"', "/echo/v1/@other.invalid?key=k" },
      { target 'url .. "/echo/v1/a?page=2"', "/echo/v1/a?key=k&page=2" },
      { target [["/a b\r\nX: y#é\0\\ 100%%2F"]], "/echo/v1/a%20b%0D%0AX:%20y%23%C3%A9%00%5C%20100%25%2F?key=k" },
      { target '"/{a}/{b}/{c}.json", { path = { a = "a/b?c", b = 12, c = "%41{a}" } }',
        "/echo/v1/a%2Fb%3Fc/12/%2541%7Ba%7D.json?key=k" },
      { target [["/{id}", { path = neap.json.decode '{"id":7816196644092205130}' }]],
        "/echo/v1/7816196644092205130?key=k" },
      { target [["/a?x=1", { query = { q = "a&b=c #\n", n = { 1, 2 } } }]],
        "/echo/v1/a?key=k&x=1&n=1&n=2&q=a%26b%3Dc%20%23%0A" },
      { 'echoed(api:get "@other.invalid").target', "/@other.invalid" },
    }, 'local based = neap.http(url .. "/echo/v1?key=k")')
  end)

  it("sends nothing that would leave the base or add a header", function()
    expect_errors {
      { 'api:get "/echo/../stats"', 'cannot have "." or ".."' },
      { 'api:get "/echo/%2e%2E%2fstats"', 'cannot have "." or ".."' },
      { 'api:get("/echo/{id}", { path = { id = ".." } })', 'cannot have "." or ".."' },
      { 'api:get("/echo/{id}", { path = { id = "" } })', "`path.id` of :get is empty" },
      { 'api:delete("/echo/{id}", { path = { id = nil } })', "`path.id` of :delete must be text, not nil" },
      { 'api:get(url .. "0/echo")', "or a URL that starts with the client's own" },
      { 'neap.http(url .. "/echo/v1"):get(url .. "/echo/v2")', "or a URL that starts with the client's own" },
      { 'api:get(("a"):rep(70000))', "pass 64 KiB" },
      { [[api:get("/echo", { headers = { a = "b\r\nc: d" } })]], "the header a has a line end" },
      { [[api:get("/echo", { headers = { ["a: b\r\nc"] = "d" } })]], "a header's name" },
      { [[api:get("/echo", { headers = { ["a\0b"] = "d" } })]], "a header's name" },
      { 'api:post("/echo", "ab", { headers = { ["Content-Length"] = 1 } })', "follows from the body" },
      { [[api:request("GET / HTTP/1.1\r\n", "/echo")]], "must be a word" },
      { 'api:get("/echo", { header = {} })', 'did you mean "headers"' },
      { 'api.get "/echo"', "with a colon" },
      { 'api:gte "/echo"', 'no method `gte`; did you mean "get"' },
      { 'neap.http("file:///in.jsonl"):get()', "must start with http:// or https://" },
    }
    assert.equal(0, (service:counts()))
  end)

  it("sends the connector's headers and credentials, unless the call has its own", function()
    expect({
      { 'echoed(keyed:get "/echo").headers.authorization', "Bearer hush-hush" },
      { 'echoed(keyed:get "/echo").headers["x-team"]', "7" },
      { 'echoed(keyed:get("/echo", { headers = { ["x-TEAM"] = "" } })).headers["x-team"]', "" },
      { 'echoed(neap.http((url:gsub("//", "//me:p%%40ss@"))):get "/echo").headers.authorization',
        "Basic bWU6cEBzcw==" },
    }, 'local keyed = neap.http(url, { token = "hush-hush", headers = { ["X-Team"] = 7 } })')
  end)

  it("follows redirects, and takes no header to another origin", function()
    local before = ('local other = %q; local keyed = neap.http(url, { token = "hush-hush" })\n'):format(
      Lookups.start(space).url) .. [[
      local function via(code, to)
        local seen = neap.json.decode(keyed:post("/redirect", "b", {
          query = { code = code, to = to }, headers = { ["X-Key"] = "k" } }).body)
        return { seen.method, seen.body, seen.headers.authorization or "-", seen.headers["x-key"] or "-" }
      end]]
    expect({
      { 'via(302, "/echo")', { "GET", "", "Bearer hush-hush", "k" } },
      { 'via(307, url .. "/echo")', { "POST", "b", "Bearer hush-hush", "k" } },
      { 'via(308, other .. "/echo")', { "POST", "b", "-", "-" } },
    }, before)
    space:write("private", "text")
    expect_errors({
      { ("via(302, %q)"):format("file://" .. space:path "private"), "neither http nor https" },
      { 'via(302, (other:gsub("http", "ftp")))', "neither http nor https" },
      { 'api:get "/redirect"', "more than ten times" },
    }, before)
  end)

  it("bounds a response, also one that is packed", function()
    local before = 'local small = neap.http(url, { max_body = "1KB" })'
    expect({
      { '#small:get("/large?size=1024&packed=1").body', 1024 },
      { '#api:get("/large?size=9000000").body', 9e6 },
    }, before)
    expect_errors({
      { 'small:get "/large?size=1025"', "more than 1024 bytes (`max_body`)" },
      { 'api:get "/large?size=17000000&packed=1"', "more than 16777216 bytes (`max_body`)" },
    }, before)
  end)

  it("opens no more than `connections`", function()
    local calls = {}
    for i = 1, 12 do calls[i] = 'narrow:get("/item?ms=10").status' end
    assert.equal(12, #results(calls, "local narrow = neap.http(url, { connections = 2 })"))
    assert.equal(2, service:stats().peak.item)
  end)

  it("reaches loopback without the environment's proxy", function()
    local proxy = Lookups.start(space)
    assert.same({ 200 }, results({ 'api:get("/item").status' }, "", { http_proxy = proxy.url }))
    assert.same({ 1, 0 }, { service:counts(), (proxy:counts()) })
  end)

  it("checks its options at load", function()
    for given, message in pairs {
      ["url, { timout = '1s' }"] = 'p.lua:1: neap.http has no option "timout"; did you mean "timeout"',
      ["url, { verify = print }"] = "as a source, but here it is a client",
      ["url, { headers = { a = 'b\\n' } }"] = "p.lua:1: neap.http: the header a has a line end",
      ["'ftp://127.0.0.1/'"] = "must start with http:// or https://",
    } do
      service:script("local unused = neap.http(" .. given .. ") neap.from(neap.list { 1 }):to(neap.null())")
      local run = space:neap "check p.lua"
      assert.equal(2, run.status)
      assert.matches(message, run.err, 1, true)
    end
  end)

  it("shows no credential in a dead letter or the log", function()
    space:script(([[
      local api = neap.http("http://me:" .. neap.env "A" .. "@127.0.0.1:%d/status/" .. neap.env "B",
        { headers = { ["X-Api-Key"] = neap.env "C" }, retries = 0 })
      local echo = neap.http("http://me:" .. neap.env "A" .. "@127.0.0.1:%d/echo")
      neap.from(neap.list { 1, 2 }):enrich(function(n)
        if n == 1 then return api:get "?code=500" end
        error(neap.json.decode(echo:get().body).headers.authorization)
      end):to(neap.null())]]):format(service.port, service.port))
    local environment = { env = { A = "hunter22", B = "opensesame", C = "swordfish" } }
    local shown = space:neap("run p.lua", environment).err .. space:neap("run p.lua --data data", environment).err
      .. space:neap("dead list p --data data").out .. space:shell "cat data/*.db*"
    assert.matches("got the status 500", shown)
    assert.matches("Basic [secret]", shown, 1, true)
    for _, secret in ipairs { "hunter22", "opensesame", "swordfish", "bWU6aHVudGVyMjI" } do
      assert.is_nil(shown:find(secret, 1, true), secret)
    end
  end)

  it("verifies a server's certificate and name, and can show its own", function()
    for _, name in ipairs { "server", "client" } do certificate(space, name) end
    local before = ("local plain, mutual = %q, %q\n"):format(service.url,
      Lookups.start(space, "server.pem server.key client.pem").url) .. [[
      local function get(base, given, path) return neap.http(base, given):get(path or "/item/1").body end]]
    service = Lookups.start(space, "server.pem server.key")
    expect({
      { 'get(url, { ca_file = "server.pem" })', '{"name": "item 1"}' },
      { 'get(mutual, { ca_file = "server.pem", cert_file = "client.pem", key_file = "client.key" })',
        '{"name": "item 1"}' },
    }, before)
    expect_errors({
      { "get(url)", "SSL certificate problem" },
      { 'get(url, { ca_file = "client.pem" })', "SSL certificate problem" },
      { 'get(url:gsub("127.0.0.1", "localhost"), { ca_file = "server.pem" })', "'localhost'" },
      { 'get(url, { ca_file = "missing.pem" })', "missing.pem" },
      { 'get(url, { ca_file = "server.pem" }, "/redirect?to=" .. plain)', "from https to http" },
    }, before)
  end)
end)
