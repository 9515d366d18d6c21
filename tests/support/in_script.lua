-- Runs many assertions in one step of the real engine.
local Workspace = require "tests.support.workspace"

-- One line, so that a failure's line number counts from the start of the body.
local PRELUDE = ([[
  local function same(actual, wanted)
    if actual == wanted then return end
    local function show(v) return type(v) == "table" and neap.json.encode(v) or type(v) .. " " .. tostring(v) end
    if type(wanted) == "table" and show(actual) == show(wanted) then return end
    error("got " .. show(actual) .. ", wanted " .. show(wanted), 2)
  end
  local function says(words, message)
    if not tostring(message):find(words, 1, true) then error("wanted " .. words .. " in " .. tostring(message), 3) end
  end
  local function raises(words, f, ...)
    local passed, message = pcall(f, ...)
    says(words, not passed and message)
  end
  local function refuses(words, f, ...)
    local result, message = f(...)
    says(words, result == nil and message)
  end
]]):gsub("\n", " ")

-- `body` sees the event `e`, and: same(actual, wanted); raises(words, f, ...); and refuses(words, f, ...) for a
-- function that gives nil and a message.
return function(body, input)
  local result, log = Workspace.eval(PRELUDE .. body .. " return 'passed'", input)
  assert(result == '"passed"', log or result)
end
