-- What the check knows of the value in a register. Knowing nothing is nil, and that includes events and the tables
-- that a step makes, which it is free to change.
local facts = {}

---@class neap.Fact
---@field falsy boolean? it is nil or false
---@field literal any which of nil (as "nil"), false and true it is
---@field text string? it is this string
---@field closure table? it is a function made inside the step
---@field set table? it is one of these outer tables and functions
---@field name string? how the script spells the outer value
---@field sure boolean? the outer value cannot be nil instead
---@field share number? the value is outer on some paths only; see `facts.behind_test`
---@field guess boolean? it was found by its name alone

---Arguments or results. Past `n` they are nil, or unknown if `open`.
---@alias neap.Facts { n: integer, open: boolean?, [integer]: neap.Fact? }

facts.NIL = { falsy = true, literal = "nil" }
facts.FALSE = { falsy = true, literal = false }
facts.TRUE = { literal = true }
facts.FALSY = { falsy = true }
facts.UNKNOWN_LIST = { n = 0, open = true }

---@param list neap.Facts
---@param position integer
---@return neap.Fact?
function facts.at(list, position)
  if position <= list.n then return list[position] end
  return not list.open and facts.NIL or nil
end

---@param list neap.Facts
---@param first integer
---@return neap.Facts
function facts.from(list, first)
  return { n = math.max(list.n - first + 1, 0), open = list.open, unpack(list, first, list.n) }
end

---The outer values that a fact stands for, unless a test may have ruled them out.
---@param fact neap.Fact?
---@return table?
function facts.outer(fact)
  return fact and (fact.share or 1) == 1 and fact.set or nil
end

---Whether the value is truthy, or nil if that is not known.
---@param fact neap.Fact?
---@return boolean?
function facts.truth(fact)
  if not fact or fact.set and not fact.sure then return nil end
  return not fact.falsy
end

---@param fact neap.Fact
---@param share number?
---@return neap.Fact
local function unsure(fact, share)
  return { set = fact.set, name = fact.name, share = share }
end

---A value that is outer on some paths and fresh on others counts as outer only while no test stands between the
---meeting of those paths and its use, because the test may be what tells them apart. Each side of a test carries half
---of the share, so it is whole again where all sides meet.
---@param fact neap.Fact
---@return neap.Fact
function facts.behind_test(fact)
  return fact.share and unsure(fact, fact.share / 2) or fact
end

---@param fact neap.Fact?
---@return neap.Fact? fact nil unless it holds on all paths
function facts.unmixed(fact)
  return fact and not fact.share and fact or nil
end

---@param list neap.Facts
---@return neap.Facts
function facts.all_unmixed(list)
  local kept = { n = list.n, open = list.open }
  for i = 1, list.n do kept[i] = facts.unmixed(list[i]) end
  return kept
end

---@param a neap.Fact
---@param b neap.Fact
---@param heap neap.Heap
---@return neap.Fact
local function join_outer(a, b, heap)
  if a.share and b.share then
    if a.set == b.set then return unsure(a, math.min(a.share + b.share, 1)) end
    return a.share >= b.share and a or b
  end
  if a.share or b.share then return unsure(a.share and b or a, 1) end
  return { set = heap:union(a.set, b.set), name = a.name, sure = a.sure and b.sure }
end

---What is known where two paths meet.
---@param a neap.Fact?
---@param b neap.Fact?
---@param heap neap.Heap
---@return neap.Fact?
function facts.join(a, b, heap)
  if a == b and not (a and a.share) then return a end
  if a and a.guess then a = nil end
  if b and b.guess then b = nil end
  if not (a and a.set) then a, b = b, a end
  if not a then return nil end
  if not a.set then return b and a.falsy and b.falsy and facts.FALSY or nil end
  if b and b.set then return join_outer(a, b, heap) end
  if a.share then return a end
  -- A write that succeeds was not to nil or to a string, so these leave no doubt.
  local is_scalar = b and not b.closure
  return unsure(a, not is_scalar and 1 or nil)
end

---@param a neap.Facts?
---@param b neap.Facts?
---@param heap neap.Heap
---@return neap.Facts?
function facts.join_lists(a, b, heap)
  if not (a and b) then return a or b end
  local joined = { n = math.max(a.n, b.n), open = a.open or b.open }
  for i = 1, joined.n do joined[i] = facts.join(facts.at(a, i), facts.at(b, i), heap) end
  return joined
end

return facts
