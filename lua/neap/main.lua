-- What the C side calls: `load` once, then `run` for each task.

-- The default limits give up on a chain of steps, and flush the traces of a long script.
require("jit.opt").start("loopunroll=100", "maxtrace=16000", "maxrecord=32000", "maxside=400", "maxsnap=8000",
  "maxirconst=4000", "sizemcode=256", "maxmcode=32768")
-- On x86-64, fusing moves a load of C memory to its use, even past a C call that overwrites it.
-- `e.a == e.b` would then compare the second number with itself.
require("jit.opt").start "-fuse"

-- Loading neap's own modules leaves little to collect.
collectgarbage "stop"

-- For all of neap's own modules, so before they load.
rawset(_G, "pairs", require("neap.iterate").pairs)

local compile = require "neap.compiler"
local encoder = require "neap.encoder"
local event = require "neap.event"
local ffi = require "ffi"
local graph = require "neap.graph"
local inputs = require "neap.inputs"
local levels = require "neap.levels"
local make_api = require "neap.api"
local mistake = require "neap.mistake"
local review = require "neap.review"
local run_task = require "neap.stage"
local sandbox = require "neap.sandbox"
local screen = require "neap.screen"
local stored = require "neap.state.stored"

local main = {}

local SMALL_HEAP_KB = 8192
local WAVE_OF_EACH = 8
collectgarbage("setstepmul", 1000)
collectgarbage "restart"

---@class neap.LoadRequest
---@field path string
---@field directory string? against which relative paths resolve
---@field text string
---@field modules table<string, string>? their texts by path, if they are not to be read from disk
---@field is_served boolean
---@field parameters table<string, string>
---@field connectors neap.ConnectorKind[]
---@field stage lightuserdata
---@field seed number

---@type neap.Programs
local programs

---@param nodes neap.Node[]
---@return neap.Endpoint[]
local function endpoints_of(nodes)
  local endpoints = {}
  for i, node in ipairs(nodes) do endpoints[i] = node.endpoint end
  return endpoints
end

---How many records keep the steps that may wait busy for one round of calls; 0 if there are no such steps.
---@return integer
local function wave()
  local concurrency, count = 0, math.huge
  for _, node in ipairs(graph.nodes) do
    if node.kind == "enrich" then concurrency = math.max(concurrency, node.given.concurrency) end
    if node.kind == "map_batch" then count = math.min(count, node.given.count) end
    if node.kind == "each" then count = math.min(count, WAVE_OF_EACH) end
  end
  return (concurrency > 0 or count == math.huge) and concurrency or count --[[@as integer]]
end

---@param request neap.LoadRequest
---@return table
local function load_script(request)
  local globals = sandbox.new(make_api(request.connectors), request.path:match "^.*/" or "")
  sandbox.compile(request.text, request.path, globals)()
  graph.closed = true
  inputs.refuse_unused()
  review.check(globals)
  local plan = graph.settings or {}
  plan.level_count, plan.keyspaces = levels.assign()
  if request.is_served then plan.steps = require "neap.counting"() end
  plan.node_count, programs = #graph.nodes, compile(plan.level_count, plan.keyspaces)
  plan.max_failures = plan.on_error == "stop" and 1 or plan.max_failures
  plan.sources, plan.sinks, plan.graph = endpoints_of(graph.sources), endpoints_of(graph.sinks), review.describe()
  plan.loaded_paths, plan.modules = graph.loaded_paths, sandbox.modules
  plan.holds_credential = request.is_served
    and require("neap.credentials").are_in(request.text, sandbox.modules, request.parameters)
  plan.entrances, plan.wave = programs.entrances, wave()
  return plan
end

---Runs the script's top level. Raises a message that names the place of any mistake.
---@param request neap.LoadRequest
---@return table plan as server/engine/plan.c reads it
function main.load(request)
  local stage = ffi.cast("stage *", request.stage) --[[@as any]]
  stage.document, stage.encoder, stage.caller = event.document[0], encoder.state, nil
  event.stage, graph.script, inputs.given = stage, request.path, request.parameters
  graph.directory, sandbox.stored_modules = request.directory, request.modules
  stored.attach(stage)
  math.randomseed(request.seed)
  local ok, result = xpcall(load_script, mistake.catch, request)
  -- A stage's loop must get hot before the exits of the functions that it calls do. Otherwise a side
  -- trace unrolls it a hundred times, which takes a tenth of a second and is then thrown away.
  require("jit.opt").start("hotloop=10", "hotexit=200")
  if ok then return result end
  if type(result) ~= "table" then error(result, 0) end
  local place = result.line > 0 and mistake.describe(result --[[@as any]]) or request.path
  error(place .. ": " .. result.message, 0)
end

---Runs the stage's task.
---@param source integer the one, from 0, that gave its records; -1 if it has none
---@param doom neap.Doom?
function main.run(source, doom)
  if doom then require "neap.doom"(doom) end
  -- A small heap is collected thousands of times a second. A longer pause than this outgrows a core's cache.
  collectgarbage("setpause", collectgarbage "count" < SMALL_HEAP_KB and 300 or 200)
  local level, from = event.stage.task.level, graph.sources[source + 1]
  event.source = from and from.name or ""
  event.has_topics = from and from.endpoint.kind == "kafka" or false
  run_task(level > 0 and programs.levels[level] or programs.sources[math.max(source, 0) + 1])
end

---@param source integer from 0
---@param ... any
---@return boolean
function main.verify(source, ...)
  return screen.verify(programs.sources[source + 1], ...)
end

---@param source integer from 0
---@return boolean
---@return string? reason
function main.try_records(source)
  return screen.try_records(programs.sources[source + 1])
end

---Runs a connector's own functions, in a VM that does nothing else.
---@param module string in lua/neap/custom
---@param name string the connector's
---@param argument any
---@return any
function main.serve(module, name, argument)
  return require("neap.custom.host").run(name, require("neap.custom." .. module), argument)
end

---@param row string as the store has it
---@return string
function main.row_as_json(row)
  return require("neap.json").encode(stored.read_row(row))
end

return main
