-- Child processes that a test can signal and wait for.
local ffi = require "ffi"

ffi.cdef [[
int fork(void);
int execl(const char *path, const char *argument, ...);
void _exit(int status);
int waitpid(int pid, int *status, int options);
int kill(int pid, int signal);
int usleep(unsigned microseconds);
]]

local SIGNALS = { INT = 2, KILL = 9, TERM = 15, CONT = 18, STOP = 19 }
local NO_HANG = 1

local process = {}
local Process = {}
Process.__index = Process

function process.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

function process.sleep(seconds)
  ffi.C.usleep(seconds * 1e6)
end

-- Polls until `condition` gives a value. The deadline only keeps a broken test from hanging.
function process.await(what, condition, seconds)
  local deadline = os.time() + (seconds or 120)
  local pause = 0.002
  repeat
    local result = condition()
    if result then return result end
    process.sleep(pause)
    pause = math.min(pause * 1.05, 0.05)
  until os.time() > deadline
  error("gave up waiting for " .. what, 2)
end

-- Starts a shell command. Signals reach the program itself if the command ends in `exec ...`.
function process.start(command)
  local pid = ffi.C.fork()
  assert(pid >= 0, "cannot fork")
  if pid == 0 then
    ffi.C.execl("/bin/sh", "sh", "-c", command, nil)
    ffi.C._exit(127)
  end
  return setmetatable({ pid = pid }, Process)
end

-- For a process that a test's own child has started.
function process.signal(pid, name)
  assert(pid > 1, "not a process id")
  ffi.C.kill(pid, SIGNALS[name])
end

-- Whether the process has ended, even if nobody has waited for it yet.
function process.is_gone(pid)
  local file = io.open(("/proc/%d/stat"):format(pid))
  if not file then return true end
  local line = file:read "*a"
  file:close()
  return not line or line:match ".*%) (%a)" == "Z"
end

-- The exit status, 128 plus the signal if one ended it, or nil while it runs.
function Process:poll()
  local raw = ffi.new "int[1]"
  if not self.status and ffi.C.waitpid(self.pid, raw, NO_HANG) == self.pid then
    local signal = raw[0] % 128
    self.status = signal == 0 and math.floor(raw[0] / 256) or 128 + signal
  end
  return self.status
end

function Process:wait()
  return process.await("a process to end", function() return self:poll() end)
end

function Process:signal(name)
  if not self:poll() then ffi.C.kill(self.pid, SIGNALS[name]) end
end

return process
