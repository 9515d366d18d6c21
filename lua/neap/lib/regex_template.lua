-- The replacement texts of neap.regex.replace, with their $1, $name and ${name}.
local Program = require "neap.lib.regex_program"
local memo = require "neap.lib.memo"

local template = {}

---Gives literal texts at the odd places, and between them the numbers or names of groups.
---@type fun(text: string): any[]
local split = memo(function(text)
  local pieces, at = { "" }, 1 ---@type any[], integer
  while true do
    local dollar = text:find("$", at, true)
    pieces[#pieces] = pieces[#pieces] .. text:sub(at, (dollar or 0) - 1)
    if not dollar then return pieces end
    local _, last, name = text:find("^{([%w_]+)}", dollar + 1)
    if not name then _, last, name = text:find("^(%d+)", dollar + 1) end
    if not name then _, last, name = text:find("^([%a_][%w_]*)", dollar + 1) end
    if name then
      pieces[#pieces + 1] = name:find "^%d+$" and tonumber(name) or name
      pieces[#pieces + 1] = ""
      at = last + 1
    else
      pieces[#pieces] = pieces[#pieces] .. "$"
      at = dollar + (text:sub(dollar + 1, dollar + 1) == "$" and 2 or 1)
    end
  end
end)

---@param program neap.lib.Program
---@param reference string|number
---@return boolean
local function has_group(program, reference)
  if type(reference) == "number" then return reference <= program.groups end
  for i = 1, #program.names do
    if program.names[i] == reference then return true end
  end
  return false
end

---@param text string
---@param program neap.lib.Program
---@param owner string
---@return (string|number)[] pieces
function template.read(text, program, owner)
  local pieces = split(text)
  for i = 2, #pieces, 2 do
    if not has_group(program, pieces[i]) then
      error(("`replacement` of %s uses $%s, but the pattern has no such group; $$ is a dollar sign"):format(
        owner, pieces[i]), 0)
    end
  end
  return pieces
end

---Writes the replacement for the latest match.
---@param out string.buffer
---@param pieces any[]
---@param program neap.lib.Program
---@param text string
function template.write(out, pieces, program, text)
  local named
  out:put(pieces[1])
  for i = 2, #pieces, 2 do
    local reference = pieces[i]
    if type(reference) == "number" then
      out:put(Program.group(text, reference) or "", pieces[i + 1])
    else
      named = named or program:named(text, {})
      out:put(named[reference] or "", pieces[i + 1])
    end
  end
end

return template
