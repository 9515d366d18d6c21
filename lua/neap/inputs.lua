-- What a script takes from outside while it loads: parameters, the environment and files.
local C = require "neap.c"
local exact = require "neap.exact"
local graph = require "neap.graph"
local options = require "neap.options"

local inputs = {
  ---@type table<string, string> from --set
  given = {},
}

---@type table<string, boolean>
local asked = {}

local BOOLEANS = { ["true"] = true, yes = true, on = true, ["1"] = true }
BOOLEANS["false"], BOOLEANS.no, BOOLEANS.off, BOOLEANS["0"] = false, false, false, false
local CREDENTIAL_WORDS = { "AUTH", "CREDENTIAL", "KEY", "PASS", "PWD", "SECRET", "TOKEN" }

---@param text string
---@param default any
---@param origin string
---@return any
local function convert(text, default, origin)
  local converted, wanted = text --[[@as any]], nil
  if type(default) == "number" or exact.is(default) then
    converted, wanted = exact.from_digits(text) or text:find "^[-+]?[%d.]+[eE]?[-+]?%d*$" and tonumber(text), "a number"
  elseif type(default) == "boolean" then
    converted, wanted = BOOLEANS[text:lower()], "true or false"
  elseif type(default) == "table" then
    local ok, decoded = pcall(require("neap.json").decode, text)
    converted, wanted = ok and type(decoded) == "table" and decoded or nil, "a JSON array or object"
  end
  if converted ~= nil then return converted end
  error(("%s must be %s, as its default is, not %s"):format(origin, wanted, options.describe(text)), 0)
end

---A value from `--set name=value`, converted to the type of the default.
---@param name string
---@param default any
---@return any
function inputs.param(name, default)
  graph.require_loading "neap.param"
  asked[options.read(name, "text", "the name for neap.param")] = true
  local text = inputs.given[name]
  if text then return convert(text, default, "--set " .. name) end
  if default == nil then error(("the script needs --set %s=VALUE"):format(name), 0) end
  return default
end

function inputs.refuse_unused()
  for name in pairs(inputs.given) do
    if not asked[name] then
      error(('--set %s: the script has no such parameter; %s'):format(name, options.suggest(name, asked)), 0)
    end
  end
end

---Hides the text in messages, also where they quote it as JSON.
---@param text string
local function hide(text)
  local ok, quoted = pcall(require("neap.json").encode, text)
  C.secret_register(text, #text)
  if ok then C.secret_register(quoted:sub(2, -2), #quoted - 2) end
end

---@param name string
---@param text string
local function hide_credentials(name, text)
  local password = text:match "://[^/@:]*:([^/@]+)@"
  if password then hide(password) end
  for _, word in ipairs(CREDENTIAL_WORDS) do
    if name:upper():find(word, 1, true) then hide(text) end
  end
end

---A value from the environment, converted to the type of the default.
---@param name string
---@param default any
---@return any
function inputs.env(name, default)
  local text = os.getenv((options.read(name, "text", "the name for neap.env")))
  if text then
    hide_credentials(name, text)
    return convert(text, default, "the environment variable " .. name)
  end
  if default == nil then error(("the script needs the environment variable %s"):format(name), 0) end
  return default
end

---@param path string
---@param call string
---@return string
local function read(path, call)
  graph.require_loading(call)
  local file, problem = io.open(graph.resolve((options.read(path, "text", "the path for " .. call))), "rb")
  if not file then error(("%s cannot read %s"):format(call, problem), 0) end
  table.insert(graph.loaded_paths, path)
  local text, reason = file:read "*a"
  file:close()
  return text or error(("%s cannot read %s: %s"):format(call, path, reason), 0)
end

---@param path string
---@return string
function inputs.read_file(path)
  return read(path, "neap.read_file")
end

---A file's text without its last line end, which no log or message will show.
---@param path string
---@return string
function inputs.secret(path)
  local text = read(path, "neap.secret"):gsub("\r?\n$", "")
  hide(text)
  return text
end

return inputs
