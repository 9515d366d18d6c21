-- The methods of neap.sqlite and neap.postgres as clients. connectors/sql/call.h describes the reply.
local arguments = require "neap.lib.arguments"
local calls = require "neap.calls"

local methods = {}

---@param client neap.Connector
---@param sql string
---@param ... any a value for each parameter
---@return table[] rows
---@return integer changed how many rows it inserted, updated or deleted
function methods.query(client, sql, ...)
  if type(client) == "string" then error("call a client's method with a colon, as in db:query(...)", 0) end
  if type(sql) ~= "string" or sql:find("\0", 1, true) then
    arguments.refuse(sql, ":query", "sql", "text with no NUL")
  end
  local reply = calls.make(client, sql, ...)
  local rows = reply[1]
  for i = 3, #reply, 3 do rows[reply[i]][reply[i + 1]] = reply[i + 2] end
  return rows, reply[2]
end

return methods
