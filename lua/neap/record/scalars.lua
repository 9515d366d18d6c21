-- The built-in field types. Each check takes a value and its field, and gives what the field will hold, or nil and
-- perhaps a hint. Times have a module of their own.
local exact = require "neap.exact"

local is_exact, type = exact.is, type

local scalars = {}

---@type table<string, string>
scalars.WANTED = {
  string = "a string", number = "a number", integer = "an integer", boolean = "true or false", time = "a time",
  any = "a value",
}

---@type table<string, fun(v: any, field: neap.Field): any, string?>
scalars.CHECKS = {}

function scalars.CHECKS.string(v)
  if type(v) == "string" then return v end
end

function scalars.CHECKS.number(v)
  if type(v) == "number" or is_exact(v) then return v end
end

function scalars.CHECKS.integer(v)
  if type(v) == "number" and v % 1 == 0 or is_exact(v) then return v end
end

function scalars.CHECKS.boolean(v)
  if type(v) == "boolean" then return v end
end

function scalars.CHECKS.any(v)
  if type(v) ~= "function" then return v end
end

return scalars
