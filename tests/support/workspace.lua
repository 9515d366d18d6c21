-- A scratch directory in which a test writes files and runs the real binary.
local process = require "tests.support.process"

local quote = process.quote

local function first_line(command)
  local pipe = assert(io.popen(command))
  local line = pipe:read "*l"
  pipe:close()
  return line
end

local Workspace = { root = first_line "pwd" }
Workspace.__index = Workspace
Workspace.binary = os.getenv "NEAP_BINARY" or Workspace.root .. "/build/neap"

function Workspace.new()
  local home = first_line "mktemp -d"
  os.execute("mkdir " .. quote(home .. "/work"))
  return setmetatable({ home = home, dir = home .. "/work", children = {} }, Workspace)
end

-- Ends what the test left running, and removes its files.
function Workspace:close()
  for _, child in ipairs(self.children) do
    child:signal "KILL"
    child:wait()
  end
  os.execute("rm -rf " .. quote(self.home))
end

function Workspace:path(name)
  return name:find "^/" and name or self.dir .. "/" .. name
end

function Workspace:write(name, text, mode)
  if name:find "^[^/].*/" then os.execute("mkdir -p " .. quote(self:path(name):match "^(.*)/")) end
  local file = assert(io.open(self:path(name), mode or "wb"))
  file:write(text)
  file:close()
end

function Workspace:append(name, text)
  self:write(name, text, "ab")
end

-- The file's bytes, or nil if there is none.
function Workspace:read(name)
  local file = io.open(self:path(name), "rb")
  if not file then return nil end
  local text = file:read "*a"
  file:close()
  return text
end

-- Writes a script whose first line also holds the `require`, so that line numbers match `body`.
function Workspace:script(body, name)
  self:write(name or "p.lua", 'local neap = require "neap"; ' .. body)
end

-- Starts a shell command in the directory. `finish` waits and gives { status, out, err }.
function Workspace:spawn(command, stdin)
  local base = self.home .. "/" .. #self.children
  self:write(base .. ".in", stdin or "")
  local child = process.start(("cd %s && exec <%s >%s 2>%s && %s"):format(
    quote(self.dir), quote(base .. ".in"), quote(base .. ".out"), quote(base .. ".err"), command))
  self.children[#self.children + 1] = child
  function child.out() return self:read(base .. ".out") or "" end
  function child.err() return self:read(base .. ".err") or "" end
  function child.finish() return { status = child:wait(), out = child.out(), err = child.err() } end
  return child
end

-- Runs a shell command that must succeed, and gives its output.
function Workspace:shell(command)
  local result = self:spawn(command).finish()
  assert(result.status == 0, command .. " failed: " .. result.err)
  return result.out
end

-- Starts neap. `arguments` is shell text; `options` may hold `stdin` and a table `env`.
function Workspace:start(arguments, options)
  options = options or {}
  local words = { "exec env -u NEAP_DATA" }
  for name, value in pairs(options.env or {}) do
    words[#words + 1] = quote(name .. "=" .. value)
  end
  words[#words + 1] = quote(self.binary) .. " " .. arguments
  return self:spawn(table.concat(words, " "), options.stdin)
end

function Workspace:neap(arguments, options)
  return self:start(arguments, options).finish()
end

-- Runs `body` as a step's function in the real engine, and gives its result as JSON text.
-- If it raises, gives nil and the log.
function Workspace.eval(body, input)
  local space = Workspace.new()
  space:script("neap.from(neap.stdin { format = 'jsonl' }):map(function(e) " .. body
    .. "\nend):to(neap.stdout())")
  local result = space:neap("run p.lua --workers 1", { stdin = (input or "{}") .. "\n" })
  space:close()
  if result.status ~= 0 then return nil, result.err end
  return (result.out:gsub("\n$", ""))
end

return Workspace
