-- Runs a job on Kafka Streams and on neap. A job is a directory with its settings and its input.
-- Both give { results = a list of "value at time" for each key, late = the line numbers of late events }.
local cjson = require "cjson"
local Workspace = require "tests.support.workspace"
local quote = require("tests.support.process").quote

local engines = {}

local BUILT = Workspace.root .. "/build/oracle"
local SCRIPT = Workspace.root .. "/tests/oracle/neap/oracle.lua"
local FINISHED_WITH_DEAD_LETTERS = 3
-- Makes an input span several of neap's batches, so that workers share it.
local PADDING = (" "):rep(600)

local function by_key(text)
  local results = {}
  for line in text:gmatch "[^\n]+" do
    local key, value, time = assert(line:match "^([^\t]+)\t([^\t]*)\t(%d+)$")
    results[key] = results[key] or {}
    table.insert(results[key], value .. " at " .. time)
  end
  return results
end

function engines.write_job(space, job, settings, events)
  local lines = {}
  for i, event in ipairs(events) do
    lines[i] = cjson.encode(event) .. PADDING .. "\n"
  end
  space:write(job .. "/job.json", cjson.encode(settings))
  space:write(job .. "/input.jsonl", table.concat(lines))
end

-- Takes all jobs at once, because starting and warming the JVM costs more than a job.
function engines.run_kafka_streams(space, jobs)
  assert(space:read(BUILT .. "/classes/Oracle.class"), "the Java side is not built: run `make oracle`")
  space:shell(("exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp %s Oracle %s"):format(
    quote(BUILT .. "/classes:" .. BUILT .. "/lib/*"), table.concat(jobs, " ")))
end

function engines.kafka_streams(space, job)
  local late = {}
  for line in space:read(job .. "/late.txt"):gmatch "%d+" do
    late[#late + 1] = tonumber(line)
  end
  return { results = by_key(space:read(job .. "/expected.tsv")), late = late }
end

local function late_lines(letters)
  local late = {}
  for line in letters:gmatch "[^\n]+" do
    local letter = cjson.decode(line)
    assert(letter.message:find "late", "a dead letter that is not a late event: " .. letter.message)
    late[#late + 1] = letter.line
  end
  table.sort(late)
  return late
end

function engines.neap(space, job, workers)
  local function neap(arguments)
    local command = "cd %s && exec %s %s --data data-%d"
    return space:spawn(command:format(job, quote(space.binary), arguments, workers)).finish()
  end
  local run = neap(("run %s --final --workers %d"):format(quote(SCRIPT), workers))
  assert(run.status == 0 or run.status == FINISHED_WITH_DEAD_LETTERS, run.err)
  return { results = by_key(run.out), late = run.status == 0 and {} or late_lines(neap("dead list oracle").out) }
end

return engines
