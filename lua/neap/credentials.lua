-- Tells whether a script's own text or its --set values hold a credential, in which case a server
-- stores them encrypted. A wrong guess only means that restoring a backup needs the key.
local credentials = {}

local AFTER_USER = "://[^/@:%s'\"]*:([^/%s'\"]+)@"
local IN_URL = { AFTER_USER, "^rediss?://([^/@:]+)@", "password%s*=%s*'([^'\\]+)", "password%s*=%s*([^&%s'\\]+)" }
-- A client that is made inside a step has given no options by the time that the script is stored.
local IN_TEXT = { AFTER_USER, "password%s*=%s*[\"'][^\"']", "token%s*=%s*[\"'][^\"']", "bearer [%w_%-]" }
local WORDS = { "auth", "cookie", "credential", "pass", "pwd", "secret", "token", "api[_%-]?key" }

---@type table<string, boolean>
local given_credentials = {}

---@param name string
---@return boolean
local function names_credential(name)
  for _, word in ipairs(WORDS) do
    if name:lower():find(word) then return true end
  end
  return false
end

---@param given table<any, any> a connector's options
function credentials.note(given)
  for name, text in pairs(given) do
    if type(name) == "string" and type(text) == "string" then
      -- Of a header such as "Bearer KEY", the script may hold the first word alone.
      local found = { names_credential(name) and text:match "[^%s=]+=*$" or nil }
      for _, pattern in ipairs(name == "url" and IN_URL or {}) do found[#found + 1] = text:match(pattern) end
      for _, credential in ipairs(found) do
        given_credentials[credential], given_credentials[require("neap.lib.url").decode(credential)] = true, true
      end
    end
  end
end

---@param text string
---@return boolean
local function is_in(text)
  for credential in pairs(given_credentials) do
    if text:find(credential, 1, true) then return true end
  end
  local lowered = text:lower()
  for _, pattern in ipairs(IN_TEXT) do
    if lowered:find(pattern) then return true end
  end
  return false
end

---@param script string
---@param modules table<string, string>
---@param parameters table<string, string>
---@return boolean
function credentials.are_in(script, modules, parameters)
  for name, text in pairs(parameters) do
    if names_credential(name) or text:find "password%s*=" or is_in(text) then return true end
  end
  for _, text in pairs(modules) do
    if is_in(text) then return true end
  end
  return is_in(script)
end

return credentials
