-- Refuses, at load, a step's function that would keep state in the script's own variables.
local Analysis = require "neap.purity.analysis"

local purity = {}

local DEEDS = {
  variable = "assigns to the outer variable `%s`",
  global = "assigns to the global variable `%s`",
  table = "changes the outer table `%s`",
}
local ADVICE = "keep state with :process, or scratch values in a neap.cache"

-- The steps of one script share an analysis, so that their common helpers are walked once.
local analyses = {}

---@param finding table
---@return string
local function explain(finding)
  local caller = finding.caller
  return ("%s %s, which is neither shared between workers nor saved; %s%s"):format(
    caller and ("a function that a step calls at %s:%d"):format(caller.source, caller.line) or "a step's function",
    DEEDS[finding.kind]:format(finding.name),
    finding.kind == "global" and "declare it `local` if it serves one event, " or "",
    ADVICE)
end

---Call this once the script's top level has run, because it reads the values that the variables hold.
---@param f function|table a step's function
---@param env table the script's globals
---@return { source: string, line: integer, message: string }?
function purity.check(f, env)
  analyses[env] = analyses[env] or Analysis.new(env)
  local ok, finding = pcall(Analysis.check, analyses[env], f)
  if ok then return nil end
  -- It was cut short, so what it remembers is incomplete.
  analyses[env] = nil
  if type(finding) ~= "table" then error(finding, 0) end
  return { source = finding.place.source, line = finding.place.line, message = explain(finding) }
end

return purity
