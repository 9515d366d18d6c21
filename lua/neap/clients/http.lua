-- The methods of neap.http as a client. connectors/http/client.c makes the requests.
local arguments = require "neap.lib.arguments"
local calls = require "neap.calls"
local json = require "neap.json"
local options = require "neap.options"
local url = require "neap.lib.url"
local value = require "neap.value"

---@class neap.HttpOptions
---@field path table? a value for each {name} in the path
---@field query table?
---@field headers table<string, string|number>?
---@field timeout string?
---@field retries integer?

---@class neap.HttpResponse
---@field status integer
---@field headers table<string, string> by names in lower case; repeated ones are joined with ", "
---@field body string

local OPTIONS = { path = "table", query = "table", headers = "table", timeout = "duration", retries = "count" }
local NO_OPTIONS = {}
local MAX_TARGET_BYTES = 65536

local ESCAPES = {}
for byte = 0, 255 do ESCAPES[string.char(byte)] = ("%%%02X"):format(byte) end

---Escapes what a URL cannot hold, and a "%" that starts no escape.
---@param text string
---@return string
local function mend(text)
  if not text:find "[^%w/?=&._~-]" then return text end
  text = text:gsub("%%(%x?%x?)", function(digits) return #digits < 2 and "%25" .. digits or nil end)
  return (text:gsub("[^%w/?=&._~!$'()*+,;:@%%-]", ESCAPES))
end

---Lets a link that the service gave, as to its next page, be followed.
---@param address string
---@param base string
---@param owner string
---@return string path
local function below(address, base, owner)
  local start = base:match "^[^?#]*":gsub("//[^/]*@", "//", 1):gsub("/$", "")
  local rest = address:sub(#start + 1)
  if address:sub(1, #start) == start and not rest:find "^[^/?]" then return rest end
  error(("%s takes a path, or a URL that starts with the client's own"):format(owner), 0)
end

---A value that is missing or empty would name another resource, such as the whole collection.
---@param template string
---@param values table
---@param owner string
---@return string
local function fill(template, values, owner)
  return (template:gsub("{([%w_]+)}", function(name)
    local text = arguments.text(values[name], owner, "path." .. name)
    if text == "" then error(("`path.%s` of %s is empty"):format(name, owner), 0) end
    return url.encode(text)
  end))
end

---@param client neap.Connector
---@param path any text, perhaps with a query
---@param values table? for its placeholders
---@param owner string
---@return string path
---@return string query
local function split(client, path, values, owner)
  path = path == nil and "" or arguments.text(path, owner, "path")
  if path:find "^https?://" then path = below(path, client.given.url, owner) end
  return mend(values and fill(path, values, owner) or path):match "^([^?]*)%??(.*)"
end

---Servers differ in what they decode first, so an escaped dot or slash counts too.
---@param path string
---@return boolean
local function has_dot_segment(path)
  return path:find "[.%%]" ~= nil and ("/" .. url.decode(path) .. "/"):find "[/\\]%.%.?[/\\;]" ~= nil
end

---@param body any
---@param owner string
---@return string? text
---@return string type
local function body_of(body, owner)
  if type(body) == "table" then return json.encode(body), "application/json" end
  return body ~= nil and arguments.text(body, owner, "body") or nil, "text/plain; charset=utf-8"
end

---@param head string
---@return table<string, string>
local function headers_of(head)
  local headers = {}
  for name, text in head:gmatch "\n([^:%s]+):[ \t]*([^\r\n]*)" do
    name = name:lower()
    local last = #text
    while text:byte(last) == 32 or text:byte(last) == 9 do last = last - 1 end
    text = text:sub(1, last)
    headers[name] = headers[name] and headers[name] .. ", " .. text or text
  end
  return headers
end

---@param client neap.Connector
---@param method string
---@param path any
---@param body any
---@param given neap.HttpOptions?
---@return neap.HttpResponse
local function request(client, method, path, body, given)
  if type(client) == "string" then error("call a client's method with a colon, as in api:get(...)", 0) end
  local owner = ":" .. method:lower()
  local terms = given ~= nil and options.check(arguments.plain(given), OPTIONS, owner) or NO_OPTIONS
  if terms.timeout == 0 then error('`timeout` must be at least "1ms"', 0) end
  local resource, query = split(client, path, terms.path, owner)
  local more = terms.query and url.build_query(terms.query) or ""
  query = query ~= "" and more ~= "" and query .. "&" .. more or query .. more
  if #resource + #query > MAX_TARGET_BYTES then error(("the path and query of %s pass 64 KiB"):format(owner), 0) end
  if has_dot_segment(resource) then error(('the path of %s cannot have "." or ".." in it'):format(owner), 0) end
  local list, count = { method, resource, query, body_of(body, owner) }, 5
  for name, text in value.pairs(terms.headers or NO_OPTIONS) do
    if type(name) ~= "string" then arguments.refuse(terms.headers, owner, "headers", "values by name") end
    if not rawequal(text, value.null) then
      list[count + 1], list[count + 2] = name, arguments.text(text, owner, "a header")
      count = count + 2
    end
  end
  local reply = calls.make_with(client, terms, list, count)
  return { status = reply[1], headers = headers_of(reply[2]), body = reply[3] }
end

local methods = {}

for _, name in ipairs { "get", "head", "delete", "options" } do
  local method = name:upper()
  methods[name] = function(client, path, given) return request(client, method, path, nil, given) end
end

for _, name in ipairs { "post", "put", "patch" } do
  local method = name:upper()
  methods[name] = function(client, path, body, given)
    return request(client, method, path, body == nil and "" or body, given)
  end
end

---@param client neap.Connector
---@param method string
---@param path any
---@param body any
---@param given neap.HttpOptions?
---@return neap.HttpResponse
function methods.request(client, method, path, body, given)
  if type(method) ~= "string" or not method:find "^%a[%a-]*$" then
    arguments.refuse(method, ":request", "method", 'a word such as "GET"')
  end
  return request(client, method:upper(), path, body, given)
end

return methods
