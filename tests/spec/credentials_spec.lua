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

  it("is kept out of a server's store, if it is in the script or its parameters", function()
    local shown = ""
    space:write("settings.lua", "return 'postgresql://ann:hush@db/shop'")
    for ending, arguments in pairs {
      [":to(neap.redis('redis://:hush@HOST', { key = 'k' }))"] = "",
      [":to(neap.redis('redis://hush@HOST', { key = 'k' }))"] = "",
      [":to(neap.redis(neap.env('ABSENT', 'redis://a:hush@HOST'), { key = 'k' }))"] = "",
      [":to(neap.http 'http://ann:hush@HOST/')"] = "",
      [":to(neap.postgres('postgresql://HOST/d?password=hush', { table = 't' }))"] = "",
      [":to(neap.postgres('postgresql://HOST/d', { table = 't', password = neap.param 'p' }))"] = " --set p=hush",
      [":to(neap.kafka('t', { brokers = 'HOST', config = { ['sasl.password'] = 'hush' } }))"] = "",
      [":to(neap.http('http://HOST/', { token = 'hush' }))"] = "",
      [":to(neap.http('http://HOST/', { headers = { ['X-Api-Key'] = 'hush', Accept = 'a' } }))"] = "",
      [":each(function() neap.http('http://HOST/', { token = 'hush' }):get '/' end)"] = "",
      [":to(neap.null()); require 'settings'"] = "",
      [":to(neap.null()); local url = neap.param 'p'"] = " --set p=redis://:hush@" .. address,
    } do
      script(ending)
      shown = shown .. server:must("load p.lua" .. arguments) .. server:must "status p"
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
    assert.is_nil(space:read "data/neap.key")
    assert_hidden(shown .. server:must "status p --json" .. server:call("GET", "/metrics").body)
  end)

  it("in a stored script serves after a restart, but not from a backup alone", function()
    script ":map(function() return #neap.json.encode { token = 'hush' } end):to(neap.file 'out.jsonl')"
    server:must "load p.lua"
    server:must "backup copy.db"
    server:stop()
    space:append("in.jsonl", "{}\n")
    server = Server.start(space)
    server:await("p", "to run", function() return space:read "out.jsonl" == "16\n" end)
    assert.equal("600\n", space:shell "stat -c %a data/neap.key")
    server:stop()
    space:shell "mkdir restored && cp copy.db restored/neap.db && truncate -s 0 out.jsonl"
    server = Server.start(space, { data = "restored" })
    assert.matches("neap.key", server:await_state("p", "failed").last_error, 1, true)
    assert.matches("running", server:must "load p.lua")
  end)

  it("may stand in the script under `neap run`, which stores none", function()
    script ":to(neap.http('http://ann:hush@HOST/', { headers = { Accept = neap.param 'p' } }))"
    local result = space:neap "run p.lua --data other --set p=hush"
    assert.are.equal(0, result.status, result.err)
    assert_hidden(result.err .. space:shell "cat other/neap.db*")
  end)
end)
