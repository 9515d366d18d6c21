-- An ordinary Lua class, defined once at the top and used by two steps.
-- Every worker runs this whole file, so its functions can use anything that it defines.
local neap = require "neap"

local GRAMS_PER_CUBIC_CM = 0.2

local Parcel = {}
Parcel.__index = Parcel

function Parcel.new(id, grams, size)
  return setmetatable({ id = id, grams = grams, volume = size.length * size.width * size.height }, Parcel)
end

function Parcel:is_bulky()
  return self.volume * GRAMS_PER_CUBIC_CM > self.grams
end

-- A bulky parcel is charged for the room that it takes.
function Parcel:charged_kilos()
  return math.ceil(math.max(self.grams, self.volume * GRAMS_PER_CUBIC_CM) / 1000)
end

neap.from(neap.file "parcels.jsonl")
  :map(function(event) return Parcel.new(event.parcel, event.grams, event.size_cm) end)
  -- The object reaches the next step with its methods.
  :map(function(parcel) return { id = parcel.id, bulky = parcel:is_bulky(), kilos = parcel:charged_kilos() } end)
  :to(neap.file "out/charges.jsonl")
