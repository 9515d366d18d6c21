-- neap.uuid: call it for a random id.
local ffi = require "ffi"
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local hash = require "neap.lib.hash"
local memo = require "neap.lib.memo"
local scratch = require "neap.lib.scratch"

local NAMESPACES = { dns = "6ba7b810-9dad-11d1-80b4-00c04fd430c8", url = "6ba7b811-9dad-11d1-80b4-00c04fd430c8" }
local SHAPE = "^" .. ("xxxxxxxx%-xxxx%-xxxx%-xxxx%-xxxxxxxxxxxx"):gsub("x", "%%x") .. "$"

local uuid = {}

local source = ffi.new "uuid_source"

---@return string
function uuid.v4()
  C.uuid_write_v4(scratch.buffer(), source)
  return scratch.take()
end

---@return string
function uuid.v7()
  C.uuid_write_v7(scratch.buffer(), source, C.clock_wall_ms())
  return scratch.take()
end

local bytes_of = memo(function(namespace)
  local text = NAMESPACES[namespace] or namespace
  if not text:find(SHAPE) then arguments.refuse(namespace, "neap.uuid.v5", "namespace", 'a UUID, "dns" or "url"') end
  return (text:gsub("%-?(%x%x)", function(pair) return string.char(tonumber(pair, 16)) end))
end)

---@param namespace string
---@param name string
---@return string
function uuid.v5(namespace, name)
  local prefix = bytes_of(arguments.text(namespace, "neap.uuid.v5", "namespace"))
  local digest = hash.sha1(prefix .. arguments.text(name, "neap.uuid.v5", "name"), "raw")
  C.uuid_write(scratch.buffer(), digest, 5)
  return scratch.take()
end

return setmetatable(uuid, { __call = uuid.v4 })
