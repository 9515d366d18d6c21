-- A server stores a script's text and its --set values, so a connector's credentials must come from elsewhere.
local graph = require "neap.graph"
local mistake = require "neap.mistake"

local credentials = {
  is_stored = false,
  ---@type string[] what neap.env, neap.secret and neap.read_file have given at the top level
  outside = {},
}

local AFTER_USER = "^[%w+]+://[^/@:]*:([^/]+)@"
local IN_URL = { AFTER_USER, "^rediss?://([^/@:]+)@", "password%s*=%s*'([^'\\]+)", "password%s*=%s*([^&%s'\\]+)" }
local HEADER_WORDS = { "auth", "cookie", "secret", "token", "api%-?key" }

---@param credential string
---@return boolean
local function is_from_outside(credential)
  local decoded = require("neap.lib.url").decode(credential)
  for _, text in ipairs(credentials.outside) do
    if text:find(credential, 1, true) or text:find(decoded, 1, true) then return true end
  end
  return false
end

---@param what string
local function refuse(what)
  error(("the server would store the password %s with the script and its --set values; "
    .. "take it, or the whole URL, from neap.env or neap.secret"):format(what), 0)
end

---@param name string an option's
---@param text string
---@return string[]
local function passwords_in(name, text)
  local found = { name:find "password$" and text or nil }
  for _, pattern in ipairs(name == "url" and IN_URL or {}) do found[#found + 1] = text:match(pattern) end
  return found
end

---@param name string an option's
---@param text string
---@return boolean
local function is_stored_token(name, text)
  local header, is_token = name:lower():match "^headers%.(.*)" or "", name == "token"
  for _, word in ipairs(HEADER_WORDS) do is_token = is_token or header:find(word) ~= nil end
  -- A header such as "Bearer KEY" has only a part from outside.
  for _, outside in ipairs(is_token and credentials.outside or {}) do
    local word = outside:match "^%S%S%S%S+"
    if word and text:find(word, 1, true) then return false end
  end
  return is_token and not is_from_outside(text:match "%S*$")
end

---A password is refused. A token gets a warning, since only its name suggests that it is worth hiding.
---@param kind string
---@param given table<any, any> a connector's options
function credentials.check(kind, given)
  if not credentials.is_stored then return end
  for name, text in pairs(given) do
    if type(name) == "string" and type(text) == "string" and text ~= "" then
      for _, password in ipairs(passwords_in(name, text)) do
        if not is_from_outside(password) then refuse("of neap." .. kind) end
      end
      if is_stored_token(name, text) then
        require("neap.lib.log").warn(("%s: the server stores `%s` of neap.%s with the script and its --set values; "
          .. "take it from neap.env or neap.secret"):format(mistake.describe(graph.here()), name, kind))
      end
    end
  end
end

---For a client that is made inside a step, when the script is stored already.
---@param name string
---@param text string
function credentials.check_parameter(name, text)
  if credentials.is_stored and text:find(AFTER_USER) then refuse("in --set " .. name) end
end

return credentials
