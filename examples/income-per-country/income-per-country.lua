-- Keeps the adults' total income per country right while people change, move and leave.
local neap = require "neap"

local people = neap.from(neap.file "changes.jsonl")
  :key_by(function(change) return change.id end)
  :map(function(change) return change.deleted and neap.tombstone or change end)
  :to_table "people"

people:filter(function(person) return person.age >= 18 end)
  :group_by(function(person) return person.country, person.income end)
  :reduce("income", {
    seed = 0,
    add = function(total, income) return total + income end,
    sub = function(total, income) return total - income end, -- takes back what the old row added
  })
  :to_stream()
  :map(function(total, meta) return { country = meta.key, income = total } end)
  :to(neap.file "out/income.csv")
