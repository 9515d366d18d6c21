-- Runs busted specs and cmocka programs side by side, and sums their results.
-- Usage: luajit tools/run_tests.lua JOBS LOG_DIR TEST...
-- A TEST is a cmocka program, a spec, or SPEC@BINARY for a spec that drives another build of neap.
local process = require "tests.support.process"

local quote = process.quote

local LIMIT_SECONDS = tonumber(os.getenv "TEST_SECONDS") or 900
local TIMED_OUT = 124
-- Unlike any status of neap's, so that a spec which expects a failure cannot take it for one.
local SANITIZER_STATUS = 86

local function output_of(command)
  local pipe = assert(io.popen(command))
  local text = pipe:read "*a"
  pipe:close()
  return text
end

local ROOT = output_of("pwd"):gsub("\n$", "")
local TSAN_SUPPRESSIONS = ("suppressions='%s/tests/tsan-suppressions.txt':"):format(ROOT)
-- Sanitizers before GCC 14 cannot start where the kernel randomizes 32 bits of an address.
local FIXED_ADDRESSES = os.execute "setarch -R true 2>/dev/null" == 0 and "setarch -R " or ""

local function absolute(path)
  return path:find "^/" and path or ROOT .. "/" .. path
end

local function command_for(test, log)
  local words = { "exec env CMOCKA_MESSAGE_OUTPUT=TAP" }
  -- Reports go to files, so that they count even if a spec kills the process or ignores its status.
  for _, name in ipairs { "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS" } do
    words[#words + 1] = quote(("%s=exitcode=%d:print_stacktrace=1:log_path='%s.sanitizer':%s%s"):format(
      name, SANITIZER_STATUS, log, name == "TSAN_OPTIONS" and TSAN_SUPPRESSIONS or "", os.getenv(name) or ""))
  end
  local path, binary = test:match "^([^@]+)@?(.*)$"
  if binary ~= "" then words[#words + 1] = quote("NEAP_BINARY=" .. absolute(binary)) end
  words[#words + 1] = ("%stimeout --foreground %d"):format(FIXED_ADDRESSES, LIMIT_SECONDS)
  if path:find "%.lua$" then words[#words + 1] = "luajit tools/busted.lua --output TAP" end
  words[#words + 1] = ("%s </dev/null >%s 2>&1"):format(quote(path), quote(log))
  return table.concat(words, " ")
end

-- Reads a log in the Test Anything Protocol. `notes` has every line but those of passed tests.
local function read_results(log)
  local results = { passed = 0, failed = 0, planned = 0, notes = {} }
  for line in io.lines(log) do
    if line:find "^1%.%.%d+$" then
      results.planned = results.planned + tonumber(line:sub(4))
    elseif line:find "^ok %d" and not line:find "# SKIP" then
      results.passed = results.passed + 1
    else
      if line:find "^not ok %d" or line:find "^ok %d" then results.failed = results.failed + 1 end
      results.notes[#results.notes + 1] = line
    end
  end
  return results
end

-- What went wrong with the program as a whole, beyond the failures that it reported itself.
local function mishap(job, results)
  local reports = output_of(("cat %s.sanitizer.* 2>/dev/null"):format(quote(job.log)))
  local status, ran = job.child.status, results.passed + results.failed
  if reports ~= "" then return "a sanitizer reported:\n" .. reports end
  if status == TIMED_OUT then return ("it did not end within %d s"):format(LIMIT_SECONDS) end
  if status ~= 0 and results.failed == 0 then return ("it ended with status %d"):format(status) end
  if ran ~= results.planned then return ("it stopped early, with status %d"):format(status) end
  if ran == 0 then return "it ran no tests" end
end

local function report(job)
  local results = read_results(job.log)
  local problem = mishap(job, results)
  if problem then
    results.failed = results.failed + 1
    results.notes[#results.notes + 1] = job.test .. ": " .. problem
  end
  local verdict = results.failed == 0 and "ok" or "FAIL"
  print(("%-4s %4d/%-4d %4d s  %s"):format(
    verdict, results.passed, results.passed + results.failed, os.time() - job.started, job.test))
  if results.failed > 0 then print(table.concat(results.notes, "\n")) end
  return results
end

local function start(test, log_dir)
  local log = ("%s/%s.log"):format(log_dir, (test:gsub("[/@]", "-")))
  os.execute(("rm -f %s.sanitizer.*"):format(quote(log)))
  return { test = test, log = log, started = os.time(), child = process.start(command_for(test, log)) }
end

local function run_all(tests, jobs, log_dir)
  local passed, failed, running = 0, 0, {}
  while #tests + #running > 0 do
    while #tests > 0 and #running < jobs do
      running[#running + 1] = start(table.remove(tests, 1), log_dir)
    end
    process.sleep(0.01)
    for i = #running, 1, -1 do
      if running[i].child:poll() then
        local results = report(table.remove(running, i))
        passed, failed = passed + results.passed, failed + results.failed
      end
    end
  end
  return passed, failed
end

io.stdout:setvbuf "line"
local jobs, log_dir = assert(tonumber(arg[1]), "JOBS must be a number"), absolute(arg[2])
os.execute("mkdir -p " .. quote(log_dir))
local passed, failed = run_all({ unpack(arg, 3) }, jobs, log_dir)
print(("%d passed, %d failed"):format(passed, failed))
os.exit(passed > 0 and failed == 0 and 0 or 1)
