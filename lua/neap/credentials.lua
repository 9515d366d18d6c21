-- A server stores a script's text and its --set values, so a connector's password must come from elsewhere.
local credentials = {
  is_stored = false,
  ---@type string[] what neap.env, neap.secret and neap.read_file have given at the top level
  outside = {},
}

local IN_URL = { "^[%w+]+://[^/@:]*:([^/]+)@", "password%s*=%s*'([^'\\]+)", "password%s*=%s*([^&%s'\\]+)" }

---@param password string
---@return boolean
local function is_from_outside(password)
  local decoded = require("neap.lib.url").decode(password)
  for _, text in ipairs(credentials.outside) do
    if text:find(password, 1, true) or text:find(decoded, 1, true) then return true end
  end
  return false
end

---@param kind string
---@param given table<string, any> a connector's options
function credentials.check(kind, given)
  if not credentials.is_stored then return end
  local passwords = { type(given.password) == "string" and given.password ~= "" and given.password or nil }
  for _, pattern in ipairs(type(given.url) == "string" and IN_URL or {}) do
    passwords[#passwords + 1] = given.url:match(pattern)
  end
  for _, password in ipairs(passwords) do
    if not is_from_outside(password) then
      error(("the server would store the password of neap.%s with the script and its --set values; "
        .. "take it, or the whole URL, from neap.env or neap.secret"):format(kind), 0)
    end
  end
end

return credentials
