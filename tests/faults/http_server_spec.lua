local Listening = require "tests.support.listening"
local Senders = require "tests.support.senders"
local Server = require "tests.support.server"
local http = require "tests.support.http"
local process = require "tests.support.process"

describe("no acknowledged request is lost under neap serve", function()
  local site, senders

  before_each(function()
    site = Listening.new()
    senders = Senders.new(site.port, "/in", 16)
  end)

  after_each(function()
    senders:close()
    site:close()
  end)

  for _, victims in ipairs { "the pipeline", "the server", "the pipeline and the server" } do
    it("by SIGKILL of " .. victims .. " at random moments", function()
      local server, kills_server = Server.start(site.space), victims:find "server"
      site:script "neap.from(neap.http 'URL/in'):to(neap.queue 'posted')"
      server:must "load p.lua"
      for _ = 1, 20 do
        local pid = server:await_state("p", "running").pid
        for _ = 1, math.random(4) do senders:round() end
        senders:round(function()
          process.sleep(math.random() ^ 2 * 0.002)
          if victims:find "pipeline" then process.signal(pid, "KILL") end
          if kills_server then server.process:signal "KILL" end
        end)
        if kills_server then
          server.process:wait()
          senders:close()
          server = Server.start(site.space)
        end
        senders:round()
        http.await_route(site.port, "/in", server.process)
      end
      assert.equal(0, server:stop().status)
      senders:assert_kept(server:must "queue read posted")
      assert.is_true(senders.outcomes[200] >= 20 * 16)
      assert.same({ 0, 0 }, { senders.outcomes.refused, senders.outcomes[404] })
      if not kills_server then assert.equal(0, senders.outcomes.broken) end
    end)
  end
end)
