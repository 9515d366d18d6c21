-- A running `neap serve` in a workspace, with its commands and its admin API.
--
--   local server = Server.start(space)      -- space:close() ends it
--   server:must "load p.lua"
--   server:await_state("p", "running")
local cjson = require "cjson"
local http = require "tests.support.http"
local process = require "tests.support.process"

local quote = process.quote

local Server = {}
Server.__index = Server

-- Starts one, and waits until it answers. `options` may hold `arguments` (shell text), `data` (the
-- directory; "data" by default), `env`, and `http` (true for a monitoring listener on a free port).
function Server.start(space, options)
  options = options or {}
  local self = setmetatable({ space = space, data = options.data or "data" }, Server)
  self.address = options.http and "127.0.0.1:" .. http.free_port()
  local arguments = ("serve --data %s %s %s"):format(quote(self.data),
    self.address and "--http " .. self.address or "", options.arguments or "")
  self.process = space:start(arguments, { env = options.env })
  process.await("the server to answer", function()
    assert(not self.process:poll(), "the server has exited: " .. self:log())
    return self:log():find("serving /", 1, true)
  end)
  return self
end

function Server:log()
  return self.process.err()
end

-- Sends a signal (TERM by default), and gives { status, out, err } once it has exited.
function Server:stop(signal)
  self.process:signal(signal or "TERM")
  return self.process.finish()
end

-- Starts a command on the server's data directory.
function Server:start_command(arguments, options)
  return self.space:start(arguments .. " --data " .. quote(self.data), options)
end

-- Runs such a command, and gives { status, out, err }.
function Server:neap(arguments, options)
  return self:start_command(arguments, options).finish()
end

-- Runs one that must succeed, and gives its output.
function Server:must(arguments, options)
  local result = self:neap(arguments, options)
  assert(result.status == 0, ("neap %s: %s\n%s"):format(arguments, result.err, self:log()))
  return result.out
end

local function fetch(space, command, body)
  local result = space:spawn(command .. " -sS --globoff --path-as-is --noproxy '*' -w '%{http_code}'"
    .. (body and " --data-binary @-" or ""), body).finish()
  assert(result.status == 0, "curl failed: " .. result.err)
  local answer = { status = tonumber(result.out:sub(-3)), body = result.out:sub(1, -4) }
  local is_json, decoded = pcall(cjson.decode, answer.body)
  answer.json = is_json and decoded or nil
  return answer
end

-- Calls the admin API with curl, and gives { status, body, json }.
function Server:call(method, path, body)
  return fetch(self.space, ("cd %s && exec curl --unix-socket admin.sock -X %s %s"):format(
    quote(self.data), method, quote("http://neap" .. path)), body)
end

-- The same for the monitoring listener.
function Server:monitor(method, path, body)
  return fetch(self.space, ("exec curl -X %s %s"):format(method, quote("http://" .. self.address .. path)), body)
end

-- What `neap status NAME --json` prints, decoded.
function Server:status(name)
  return cjson.decode(self:must("status --json " .. name))
end

-- Waits until `accept` takes a pipeline's status, and gives that.
function Server:await(name, what, accept)
  return process.await(name .. " " .. what, function()
    local result = self:neap("status --json " .. name)
    local status = result.status == 0 and cjson.decode(result.out)
    return status and accept(status) and status
  end)
end

function Server:await_state(name, state)
  return self:await(name, "to be " .. state, function(status) return status.state == state end)
end

-- Sends a signal to a running pipeline's process, and gives its id.
function Server:signal_pipeline(name, signal)
  local pid = self:await_state(name, "running").pid
  process.signal(pid, signal)
  return pid
end

-- The samples of /metrics, by name with labels.
function Server:metrics()
  local samples = {}
  for series, value in self:call("GET", "/metrics").body:gmatch "\n([%a_][^\n]*) (%S+)" do
    samples[series] = tonumber(value)
  end
  return samples
end

return Server
