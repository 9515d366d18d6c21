local certificate = require "tests.support.certificate"
local cjson = require "cjson"
local http = require "tests.support.http"
local Lookups = require "tests.support.lookups"
local process = require "tests.support.process"
local publishing = require "tests.support.publishing"
local Workspace = require "tests.support.workspace"

local numbered = publishing.numbered

describe("neap.http as a sink", function()
  local service, space

  before_each(function()
    space = Workspace.new()
    service = Lookups.start(space)
  end)
  after_each(function() space:close() end)

  local function script(input, path, options, steps)
    space:write("in.jsonl", input)
    space:script(("neap.from(neap.file 'in.jsonl')%s:to(neap.http(%q, { %s }))")
      :format(steps or "", service.url .. path, options or ""))
  end
  local function run(...) return publishing.run(space, ...) end

  local function bodies(status)
    local found = {}
    for _, request in ipairs(service:collected()) do
      if request.status == (status or 200) then found[#found + 1] = request.body end
    end
    return found
  end

  local function letters(member)
    local found = {}
    for i, letter in ipairs(publishing.letters(space)) do found[i] = letter[member] end
    return found
  end

  local EVENTS = '{"id":7816196644092205130,"text":"a\\n\\"b\\""}\n{"id":2,"text":"c"}\n'
  local FIRST, SECOND = EVENTS:match "(.-)\n(.-)\n"
  for options, expected in pairs {
    [""] = { "application/json", "[" .. FIRST .. "," .. SECOND .. "]" },
    ["batch = 1"] = { "application/json", "[" .. FIRST .. "]", "[" .. SECOND .. "]" },
    ["batch = false"] = { "application/json", FIRST, SECOND },
    ["format = 'jsonl'"] = { "application/x-ndjson", EVENTS },
    ["format = 'bytes'"] = { "application/octet-stream", FIRST, SECOND },
    ["format = 'csv'"] = { "text/csv; charset=utf-8", 'id,text\n7816196644092205130,"a\n""b"""\n2,c\n' },
  } do
    it("posts events with { " .. options .. " }", function()
      script(EVENTS, "/collect", options)
      run(0)
      local first = service:collected()[1]
      assert.are.same(expected, { first.headers["content-type"], unpack(bodies()) })
      assert.are.equal("POST", first.method)
    end)
  end

  it("sends many events in order, each request under a key of its own, and resumes", function()
    script(numbered(1, 15000), "/collect", "format = 'jsonl'")
    run(0)
    space:append("in.jsonl", numbered(15001, 15002))
    run(0)
    assert.is_true(table.concat(bodies()) == numbered(1, 15002))
    local keys = {}
    for _, request in ipairs(service:collected()) do
      assert.is_true(select(2, request.body:gsub("\n", "")) <= 1000)
      assert.is_nil(keys[request.headers["idempotency-key"]])
      keys[request.headers["idempotency-key"]] = true
    end
  end)

  it("sends a tombstone as null", function()
    script(numbered(1, 2), "/collect", "", ":map(function(e) return e.n == 1 and neap.tombstone or e end)")
    run(0)
    assert.are.same({ '[null,{"n":2}]' }, bodies())
  end)

  it("lets no line pass for two", function()
    script('"a"\n"b\\nc"\n"d"\n', "/collect", "format = 'lines'")
    run(3)
    assert.are.same({ "a\nd\n", { 2 } }, { table.concat(bodies()), letters "line" })
  end)

  for _, headers in ipairs {
    "{ ['X-Fixed'] = '\"a\"', ['X-Id'] = function(e) return e.id end }",
    "function(e) return { ['X-Fixed'] = '\"a\"', ['X-Id'] = e.id } end",
  } do
    it("takes headers = " .. headers .. ", and lets no value add one", function()
      script('{"id":1}\n{"id":1}\n{"id":"2\\r\\nX-Forged: 1"}\n{}\n', "/collect",
        "method = 'put', headers = " .. headers)
      run(3)
      local found = {}
      for i, request in ipairs(service:collected()) do
        found[i] = { request.method, request.body, request.headers["x-fixed"], request.headers["x-id"] }
      end
      assert.are.same({ { "PUT", '[{"id":1},{"id":1}]', '"a"', "1" }, { "PUT", "[{}]", '"a"' } }, found)
      assert.are.same({ "the header X-Id has a line end or a control character" }, letters "message")
    end)
  end

  it("does not pass on the headers that an event came with", function()
    local port = http.free_port()
    space:script(("neap.from(neap.http 'http://127.0.0.1:%d/'):map(function(_, meta) return meta.headers.own end)"
      .. ":to(neap.http %q)"):format(port, service.url .. "/collect"))
    space:start "run p.lua --data data"
    space:shell(("curl -sS --noproxy '*' --retry 60 --retry-connrefused -H 'Own: x' -d 1 127.0.0.1:%d"):format(port))
    local request = process.await("a request", function() return service:collected()[1] end)
    assert.are.same({ '["x"]' }, { request.body, request.headers.own })
  end)

  for _, status in ipairs { 408, 429, 500, 503 } do
    it(("tries again after %d, under the same key"):format(status), function()
      script(numbered(1, 2), "/collect?times=2&busy=" .. status)
      run(0)
      local requests = service:collected()
      assert.are.same({ 3, { '[{"n":1},{"n":2}]' } }, { #requests, bodies() })
      assert.are.equal(requests[1].headers["idempotency-key"], requests[3].headers["idempotency-key"])
    end)
  end

  it("waits as long as Retry-After asks, but stops when it is told to", function()
    script(numbered(1, 1), "/collect?times=1&busy=429&after=3600")
    local child = space:start "run p.lua --data data"
    publishing.await_log(child, "answers with the status 429")
    process.sleep(0.5)
    child:signal "TERM"
    child.finish()
    assert.are.equal(1, #service:collected())
    run(0)
    assert.are.same({ '[{"n":1}]' }, bodies())
  end)

  for _, status in ipairs { 400, 403, 413, 422 } do
    it(("finds the events that draw a %d, and delivers the rest once"):format(status), function()
      script('"bad"\n' .. numbered(1, 60) .. '"bad"\n"bad"\n' .. numbered(61, 99), "/collect?code=" .. status,
        "format = 'jsonl'")
      run(3)
      assert.are.same({ numbered(1, 99), { 1, 62, 63 } }, { table.concat(bodies()), letters "line" })
      assert.matches("answers with the status " .. status .. ": no, to ", letters "message"[1], 1, true)
    end)
  end

  it("refuses a whole batch at once for a 401, and replays it", function()
    script(numbered(1, 3), "/collect?times=1&busy=401")
    run(3)
    assert.are.same({ 1, { 1, 2, 3 } }, { #service:collected(), letters "line" })
    run(0, "--data data --replay")
    assert.are.same({ { '[{"n":1},{"n":2},{"n":3}]' }, {} }, { bodies(), letters "line" })
  end)

  it("takes a 200 whatever the size of its body", function()
    script(numbered(1, 1), "/large?size=9000000")
    run(0)
    assert.are.same({ 1, 1 }, { service:counts() })
  end)

  for path, message in pairs {
    ["/redirect?to=/collect"] = "which a sink does not follow", ["/hang"] = "Timeout", ["/drop"] = "cannot send to",
  } do
    it("keeps its events when it meets with " .. path, function()
      script(numbered(1, 1), path, "timeout = '500ms'")
      local child = space:start "run p.lua --data data"
      publishing.await_log(child, message)
      child:signal "TERM"
      assert.matches("its outbox keeps 1 undelivered event", child.finish().err)
      assert.are.same({}, service:collected())
    end)
  end

  it("verifies the certificate", function()
    service = Lookups.start(space, table.concat({ certificate(space, "server") }, " "))
    script(numbered(1, 1), "/collect")
    local child = space:start "run p.lua --data data"
    publishing.await_log(child, "self-signed certificate")
    child:signal "TERM"
    child.finish()
    assert.are.same({}, bodies())
    script(numbered(1, 1), "/collect", "ca_file = 'server.pem'")
    run(0)
    assert.are.same({ '[{"n":1}]' }, bodies())
  end)

  it("sends credentials, and neither shows nor stores them", function()
    space:write("in.jsonl", '"bad"\n')
    space:script("neap.from(neap.file 'in.jsonl'):to(neap.http(neap.env 'HOOK', "
      .. "{ headers = { ['X-Api-Key'] = neap.env 'WORD' } }))")
    local url = service.url:gsub("//", "//ann:hush-1@") .. "/collect/hush-2?busy=500&after=0&times=1&ms=0#hush-3"
    local shown = run(3, nil, { env = { HOOK = url, WORD = "hush-4" } })
    local headers = service:collected()[1].headers
    assert.are.same({ "Basic YW5uOmh1c2gtMQ==", "hush-4" }, { headers.authorization, headers["x-api-key"] })
    shown = shown .. cjson.encode(publishing.letters(space)) .. space:shell "cat data/*.db*"
    assert.matches("status 400: no, to ", shown)
    assert.not_matches("hush", shown)
    assert.not_matches("YW5uOm", shown)
  end)

  it("does not store a secret in a computed header", function()
    space:write("in.jsonl", "1\n")
    space:script(("local key = neap.env 'KEY'; neap.from(neap.file 'in.jsonl'):to(neap.http(%q, "
      .. "{ headers = function() return { Authorization = 'Bearer ' .. key } end }))"):format(service.url))
    run(3, nil, { env = { KEY = "hush-1" } })
    assert.matches("a computed header holds a secret", letters "message"[1])
    assert.not_matches("hush", space:shell "cat data/*.db*")
  end)

  for connector, message in pairs {
    ["'file:///nowhere'"] = "must start with http:// or https://",
    ["url .. '/a\\r\\nX: y'"] = "is a control character",
    ["url, { headers = { X = 'a\\nb' } }"] = "the header X has a line end",
    ["url, { method = 'GET' }"] = "must be POST, PUT or PATCH",
    ["url, { batch = 0 }"] = "`batch` must be",
    ["url, { batch = true, format = 'bytes' }"] = "nothing would part the events",
  } do
    it("refuses neap.http(" .. connector .. ")", function()
      space:script(("local url = %q; neap.from(neap.list { 1 }):to(neap.http(%s))"):format(service.url, connector))
      assert.matches(message, space:neap("check p.lua").err, 1, true)
    end)
  end
end)
