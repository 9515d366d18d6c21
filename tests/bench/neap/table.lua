-- Follows a changelog of users, and keeps what each country's adults earn. The changes are discarded.
local neap = require "neap"

local ADULT_AGE = 18

local function row_or_deletion(change)
  if change.deleted then return neap.tombstone end
  return change
end

local function plus(total, income) return total + income end
local function minus(total, income) return total - income end

local users = neap.from(neap.file(neap.param "input"))
  :key_by(function(change) return change.id end)
  :map(row_or_deletion)
  :to_table("users")

users:filter(function(user) return user.age >= ADULT_AGE end)
  :group_by(function(user) return user.country, user.income end)
  :reduce("income", { seed = 0, add = plus, sub = minus })
  :to_stream()
  :to(neap.null())
