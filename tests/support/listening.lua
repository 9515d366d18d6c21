-- `neap run` on a script with HTTP sources, on a port of its own.
local Workspace = require "tests.support.workspace"
local assert = require "luassert"
local http = require "tests.support.http"

local Listening = {}
Listening.__index = Listening

function Listening.new()
  return setmetatable({ space = Workspace.new(), port = http.free_port() }, Listening)
end

function Listening:close()
  self.space:close()
end

-- In `body`, URL stands for the port's address.
function Listening:script(body, name)
  self.space:script((body:gsub("URL", "http://127.0.0.1:" .. self.port)), name)
end

-- Starts p.lua, which must have the path /ready, and waits until it answers there.
function Listening:start(arguments, options)
  self.child = self.space:start("run p.lua " .. (arguments or "--data data"), options)
  http.await_route(self.port, "/ready", self.child)
end

-- Runs `body` beside a second route.
function Listening:run(body, arguments, options)
  self:script(body .. "\nneap.from(neap.http 'URL/ready'):to(neap.null())")
  self:start(arguments, options)
end

-- Copies the path /in to out.jsonl. `settings` is the inside of the source's table of options.
function Listening:copy(settings, steps)
  self:run(("neap.from(neap.http('URL/in', { %s }))%s:to(neap.file 'out.jsonl')"):format(settings or "", steps or ""))
end

function Listening:post(body, headers)
  return http.post(self.port, "/in", body, headers)
end

function Listening:assert_answer(status, part, body, headers)
  local answer = self:post(body, headers)
  assert.equal(status, answer.status, answer.body)
  assert(answer.body:find(part, 1, true), answer.body)
  return answer
end

function Listening:output()
  return self.space:read "out.jsonl" or ""
end

-- Gives the log.
function Listening:stop()
  self.child:signal "TERM"
  local result = self.child.finish()
  assert.equal(0, result.status, result.err)
  return result.err
end

return Listening
