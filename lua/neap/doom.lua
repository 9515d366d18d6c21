-- Fails the unit in which the guard (server/script/guard.h) stopped the VM before this one. The unit
-- runs again, and gets an ordinary error where it reaches the guilty step, so that it is undone and
-- reported like any other. A hook costs nothing once it is removed, but it needs the interpreter.
local event = require "neap.event"

---@class neap.Doom
---@field message string
---@field steps table<integer, boolean>
---@field whole integer? a step that overran in neap's own code: the unit then fails at once, in its name

local function lift()
  debug.sethook()
  jit.on()
end

---@param doom neap.Doom
return function(doom)
  local stage = event.stage
  jit.off()
  jit.flush()
  debug.sethook(function()
    if not stage.is_retrying then return lift() end
    if not stage.is_under_way then return end
    if doom.whole then
      lift()
      stage.step = doom.whole
      error(doom.message, 0)
    end
    if doom.steps[stage.step] and debug.getinfo(2, "S").source:byte() == 64 then error(doom.message, 0) end
  end, "c")
end
