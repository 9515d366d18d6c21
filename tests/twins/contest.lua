-- One pipeline and one input, run by the twins and by the binary. The binary's first, undisturbed
-- run must agree with the twins key by key, and every later one must leave the same bytes.
local assert = require "luassert"
local cjson = require "cjson"
local lfs = require "lfs"
local PRELUDE = require "tests.twins.pipelines.prelude"
local input = require "tests.twins.input"
local model = require "tests.twins.model"
local process = require "tests.support.process"
local trial = require "tests.faults.trial"
local values = require "tests.twins.values"
local Workspace = require "tests.support.workspace"

local WORKERS = { 1, 2, 5 }

local Contest = { WORKERS = WORKERS }
Contest.__index = Contest

-- `flags` go to every run but the first.
function Contest.new(pipeline, events, flags)
  local script = PRELUDE .. pipeline[2]
  local self = setmetatable({ pipeline = pipeline, events = events, flags = "", story = {} }, Contest)
  self.twin = model.run(script, events)
  self.space = Workspace.new()
  self.space:script(script)
  self.space:write("in.jsonl", input.text(events))
  self.later_flags = flags or ""
  return self
end

function Contest:close()
  self.space:close()
end

function Contest:start(workers, flags)
  flags = ("--workers %d %s %s"):format(workers, self.flags, flags or "--final")
  table.insert(self.story, flags)
  return self.space:start("run p.lua --data data " .. flags)
end

function Contest:fail(what)
  error(("%s\n(NEAP_SEED=%d; runs: %s)"):format(what, trial.SEED, table.concat(self.story, "; ")), 0)
end

local function lines_of(text)
  local lines = {}
  for line in text:gmatch "[^\n]+" do lines[#lines + 1] = line end
  return lines
end

function Contest:assert_same(what, expected, found)
  for index = 1, math.max(#expected, #found) do
    if expected[index] ~= found[index] then
      local function show(line) return line and line:gsub('("pad":"......)%x+', "%1...") or "nothing" end
      self:fail(("%s, item %d of %d:\nexpected %s\nfound    %s"):format(
        what, index, #expected, show(expected[index]), show(found[index])))
    end
  end
end

local function by_key(lines)
  local sequences = {}
  for _, line in ipairs(lines) do
    local key = line:match '^{"key":"([^"]*)"' or ""
    sequences[key] = sequences[key] or {}
    table.insert(sequences[key], line)
  end
  return sequences
end

function Contest:assert_output_per_key(expected_lines)
  local expected, found = by_key(expected_lines), by_key(lines_of(self.space:read "out.jsonl" or ""))
  for _, keys in ipairs { expected, found } do
    for key in pairs(keys) do self:assert_same("the output for key " .. key, expected[key] or {}, found[key] or {}) end
  end
end

function Contest:output_of(command)
  local result = self.space:neap(command .. " --data data")
  assert.are.equal(0, result.status, result.err)
  return result.out
end

-- A dead letter in the twins' words.
local function summary(letter)
  local message = letter.message
  local reason = message:find "grace" and "late" or letter.step == "key_by" and "no key"
  return message:match "unlucky .*" or ("%s at line %s"):format(reason or message, letter.line)
end

function Contest:assert_dead_letters()
  local expected, found = values.copy(self.twin.dead), {}
  for index, line in ipairs(lines_of(self:output_of "dead list p")) do found[index] = summary(cjson.decode(line)) end
  table.sort(expected)
  table.sort(found)
  self:assert_same("the dead letters", expected, found)
end

function Contest:assert_tables()
  for _, name in ipairs(self.pipeline.tables or {}) do
    local rows, expected = self.twin.tables[name].rows, {}
    for index, key in ipairs(values.sorted_keys(rows)) do
      expected[index] = values.encode { key = key, value = rows[key] }
    end
    self:assert_same("the table " .. name, expected, lines_of(self:output_of("get p " .. name)))
  end
end

-- Checks what a final run left, and clears the way for a fresh one.
function Contest:judge(result)
  if result.status ~= 0 and result.status ~= 3 then self:fail(("status %d: %s"):format(result.status, result.err)) end
  local output = self.space:read "out.jsonl"
  if not self.undisturbed then
    self:assert_output_per_key(self.twin.output)
  elseif output ~= self.undisturbed then
    self:assert_same("the lines of an undisturbed run", lines_of(self.undisturbed), lines_of(output))
    self:fail "the line ends differ from those of an undisturbed run"
  end
  self:assert_dead_letters()
  self:assert_tables()
  self.undisturbed = output
  self:reset()
end

function Contest:reset()
  self.space:shell "rm -rf data out.jsonl"
  self.story = {}
end

-- Makes the undisturbed run, unless it has been made.
function Contest:prepare()
  self:reset()
  self.space:write("in.jsonl", input.text(self.events))
  if self.undisturbed then return end
  self:run(1)
  self.flags = self.later_flags
end

function Contest:run(workers)
  self:judge(self:start(workers).finish())
end

-- Appends the input piece by piece, with a run after each, and never the same worker count twice
-- in a row. Each run must have written all that is due by then, and no more.
function Contest:run_in_pieces(pieces)
  local fed, turn, ends, pauses = 0, math.random(#WORKERS), {}, {}
  for piece = 1, pieces do
    ends[piece] = piece == pieces and #self.events or math.floor(#self.events * (piece - math.random()) / pieces) + 1
    pauses[ends[piece]] = true
  end
  local twin, undisturbed = self.twin, self.undisturbed
  if self.pipeline.flushes then
    self.twin, self.undisturbed = model.run(PRELUDE .. self.pipeline[2], self.events, pauses), nil
  end
  self.space:write("in.jsonl", "")
  for _, last in ipairs(ends) do
    self.space:append("in.jsonl", input.text(self.events, fed + 1, last))
    fed, turn = last, turn + 1
    trial.assert_finished(self:start(WORKERS[turn % #WORKERS + 1], "").finish())
    local due = {}
    for index = 1, self.twin.written[fed] do due[index] = self.twin.output[index] end
    self:assert_output_per_key(due)
  end
  self:run(WORKERS[(turn + 1) % #WORKERS + 1])
  self.twin, self.undisturbed = twin, undisturbed
end

-- Kills a run a moment after its output has reached `bytes`. The output marks the progress of a run
-- on a machine of any speed.
function Contest:kill_after(bytes)
  local child = self:start(WORKERS[math.random(#WORKERS)])
  process.await("output", function()
    return child:poll() or (lfs.attributes(self.space:path "out.jsonl", "size") or 0) >= bytes
  end)
  process.sleep(math.random() * 0.004)
  child:signal "KILL"
  table.insert(self.story, ("killed after %d bytes"):format(bytes))
  return child.finish()
end

-- Kills runs until `count` kills have landed. A run that ends first is judged, and the work starts over.
function Contest:run_with_kills(count)
  local reached, stride = 0, 2 * #self.undisturbed / (count + 1)
  while count > 0 do
    reached = math.min(reached + math.random() * stride, #self.undisturbed)
    local result = self:kill_after(reached)
    if result.status == trial.KILLED then
      count = count - 1
    else
      self:judge(result)
      reached, stride = 0, stride * 0.7
    end
  end
  self:run(WORKERS[math.random(#WORKERS)])
end

return Contest
