local http = require "tests.support.http"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"

describe("a credential", function()
  local space, server
  local address = "127.0.0.1:" .. http.free_port()

  before_each(function()
    space = Workspace.new()
    space:write("in.jsonl", "")
    space:write("key", "hush-file\n")
    server = Server.start(space, { env = { WORD = "hush/env", URL = "redis://:hush-url@" .. address } })
  end)
  after_each(function() space:close() end)

  local function script(ending)
    space:script("neap.from(neap.file 'in.jsonl')" .. ending:gsub("HOST", address))
  end
  local function assert_hidden(text)
    assert.is_nil((text .. server:stop().err .. space:shell "cat data/neap.db*"):find "hush")
  end

  it("is kept out of a server's store, if it is a password in the script or its parameters", function()
    local shown = ""
    for ending, arguments in pairs {
      [":to(neap.redis('redis://:hush@HOST', { key = 'k' }))"] = "",
      [":to(neap.redis('redis://hush@HOST', { key = 'k' }))"] = "",
      [":to(neap.redis(neap.env('ABSENT', 'redis://a:hush@HOST'), { key = 'k' }))"] = "",
      [":to(neap.http 'http://ann:hush@HOST/')"] = "",
      [":to(neap.postgres('postgresql://HOST/d?password=hush', { table = 't' }))"] = "",
      [":to(neap.postgres('postgresql://HOST/d', { table = 't', password = neap.param 'p' }))"] = " --set p=hush",
      [":to(neap.kafka('t', { brokers = 'HOST', config = { ['sasl.password'] = 'hush' } }))"] = "",
      [":to(neap.null()); local url = neap.param 'p'"] = " --set p=redis://:hush@" .. address,
    } do
      script(ending)
      local refusal = server:neap("load p.lua" .. arguments).err
      assert.matches("p.lua:1: the server would store the password .* from neap.env or neap.secret", refusal)
      shown = shown .. refusal
    end
    assert_hidden(shown)
  end)

  it("is taken from outside, and then neither shown nor stored", function()
    script [[:to(neap.redis(neap.env "URL", { key = "k" }))
      :to(neap.postgres("postgresql://a:" .. neap.url.encode(neap.env "WORD") .. "@HOST/d", { table = "t" }))
      :to(neap.http("http://HOST/" .. neap.env "WORD", { headers = { Cookie = "a=" .. neap.secret "key" } }))]]
    space:append("in.jsonl", "{}\n")
    local shown = server:must "load p.lua"
    server:await("p", "to have three failing sinks", function(status) return #status.troubles == 3 end)
    assert.not_matches("the server stores", server:log())
    assert_hidden(shown .. server:must "status p --json" .. server:call("GET", "/metrics").body)
  end)

  it("draws a warning if it is a token in the script", function()
    script ":to(neap.http('http://HOST/', { token = 'hush', headers = { ['X-Api-Key'] = 'hush', Accept = 'a' } }))"
    server:must "load p.lua"
    assert.matches("the server stores `token` of neap.http", server:log(), 1, true)
    assert.matches("the server stores `headers.X-Api-Key` of neap.http", server:log(), 1, true)
    assert.are.equal(2, select(2, server:log():gsub("the server stores", "")))
  end)

  it("may stand in the script under `neap run`, which stores none", function()
    script ":to(neap.http('http://ann:hush@HOST/', { headers = { Accept = neap.param 'p' } }))"
    local result = space:neap "run p.lua --data other --set p=hush"
    assert.are.equal(0, result.status, result.err)
    assert_hidden(result.err .. space:shell "cat other/neap.db*")
  end)
end)
