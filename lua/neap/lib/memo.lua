-- Remembers what was made from a text, such as a compiled pattern. Events can bring any number of texts, so entries
-- age in two generations: one that is not used for a whole generation is let go.
local GENERATION = 512

---@generic T
---@param make fun(key: any, context: any): T never gives nil; `context` must not change its result
---@return fun(key: any, context: any?): T
return function(make)
  local young, old, count = {}, {}, 0
  return function(key, context)
    local made = young[key]
    if made ~= nil then return made end
    made = old[key] or make(key, context)
    if count == GENERATION then young, old, count = {}, young, 0 end
    young[key], count = made, count + 1
    return made
  end
end
