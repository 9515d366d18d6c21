-- Follows facts through the registers of one function, in one pass from its first instruction to its last.
-- Jumps back are not followed: on entering a loop, the registers that it assigns are forgotten instead.
local bytecode = require "neap.purity.bytecode"
local facts = require "neap.purity.facts"

local PRIMITIVES = { [0] = facts.NIL, facts.FALSE, facts.TRUE }

---@alias neap.Registers table<integer, neap.Fact>

---@class neap.Frame
---@field analysis neap.Analysis
---@field callee neap.Callee
---@field code neap.Code
---@field pc integer
---@field arguments neap.Facts
---@field waiting table<integer, neap.Registers> what the jumps so far bring to later instructions
---@field shared table<integer, true> registers that closures may assign
---@field last neap.Facts the results that the next instruction takes all of
---@field results neap.Facts? nil while no path returns

---Each takes the frame, the registers and the instruction, and gives true if the next instruction does not follow.
---@type table<string, fun(frame: neap.Frame, r: neap.Registers, ins: neap.Instruction): boolean?>
local OPS = {}

---@param frame neap.Frame
---@param r neap.Registers which the caller gives up
---@param target integer
local function jump(frame, r, target)
  if target <= frame.pc then return end
  local other = frame.waiting[target]
  if not other then
    frame.waiting[target] = r
    return
  end
  local joined, heap = {}, frame.analysis.heap
  for register, fact in pairs(other) do joined[register] = facts.join(fact, r[register], heap) end
  for register, fact in pairs(r) do
    if not other[register] then joined[register] = facts.join(nil, fact, heap) end
  end
  frame.waiting[target] = joined
end

---@param r neap.Registers
---@return neap.Registers
local function side_of(r)
  local side = {}
  for register, fact in pairs(r) do side[register] = facts.behind_test(fact) end
  return side
end

---Makes the handler of a test. `decide` gives the answer to its question, if known; `learn` notes what follows from
---a yes and from a no. The jump that follows the test is taken when the answer is `jumps_on`.
---@param jumps_on boolean
---@param decide? fun(r: neap.Registers, ins: neap.Instruction): boolean?
---@param learn? fun(yes: neap.Registers, no: neap.Registers, ins: neap.Instruction)
local function test(jumps_on, decide, learn)
  return function(frame, r, ins)
    local answer = decide and decide(r, ins)
    local yes, no = answer == true and r or side_of(r), answer == false and r or side_of(r)
    if learn and answer == nil then learn(yes, no, ins) end
    local taken, skipped = jumps_on and yes or no, jumps_on and no or yes
    if ins.assigns then taken[ins.a] = taken[ins.d] end
    if answer ~= not jumps_on then jump(frame, taken, frame.pc + 1) end
    if answer ~= jumps_on then jump(frame, skipped, frame.pc + 2) end
    return true
  end
end

local function is_truthy(r, ins) return facts.truth(r[ins.d]) end

local function learn_truth(_, no, ins) no[ins.d] = facts.FALSY end

local function is_primitive(r, ins)
  local fact = r[ins.a]
  if facts.truth(fact) ~= nil and fact ~= facts.FALSY then return fact == PRIMITIVES[ins.d] end
end

local function learn_primitive(yes, _, ins) yes[ins.a] = PRIMITIVES[ins.d] end

-- After `if t == EMPTY then t = {} end`, t is not EMPTY.
local function learn_identity(_, no, ins)
  local left, right = no[ins.a], no[ins.d]
  if left and right and left.set and left.set == right.set then no[ins.a], no[ins.d] = nil, nil end
end

for _, op in ipairs { "ISLT", "ISGE", "ISLE", "ISGT", "ISEQS", "ISNES", "ISEQN", "ISNEN" } do OPS[op] = test(true) end
OPS.ISEQV, OPS.ISNEV = test(true, nil, learn_identity), test(false, nil, learn_identity)
OPS.ISEQP, OPS.ISNEP = test(true, is_primitive, learn_primitive), test(false, is_primitive, learn_primitive)
OPS.IST, OPS.ISF = test(true, is_truthy, learn_truth), test(false, is_truthy, learn_truth)
OPS.ISTC, OPS.ISFC = OPS.IST, OPS.ISF

function OPS.MOV(_, r, ins) r[ins.a] = r[ins.d] end

function OPS.KSTR(_, r, ins) r[ins.a] = { text = ins.constant } end

function OPS.KPRI(_, r, ins) r[ins.a] = PRIMITIVES[ins.d] end

function OPS.KNIL(_, r, ins)
  for register = ins.a, ins.d do r[register] = facts.NIL end
end

function OPS.UGET(frame, r, ins) r[ins.a] = frame.callee.upvalues[ins.d].fact end

function OPS.USETV(frame, _, ins)
  local name = frame.callee.upvalues[ins.a].outer_name
  if name then frame.analysis:refuse("variable", name) end
end
OPS.USETS, OPS.USETN, OPS.USETP = OPS.USETV, OPS.USETV, OPS.USETV

function OPS.GGET(frame, r, ins) r[ins.a] = frame.analysis:index(frame.callee.globals, ins.constant) end

function OPS.GSET(frame, _, ins) frame.analysis:refuse("global", ins.constant) end

---@param r neap.Registers
---@param ins neap.Instruction
---@return string|integer|nil
local function key_of(r, ins)
  if ins.op == "TGETB" or ins.op == "TSETB" then return ins.c end
  return ins.constant or r[ins.c] and r[ins.c].text
end

function OPS.TGETV(frame, r, ins) r[ins.a] = frame.analysis:index(r[ins.b], key_of(r, ins)) end
OPS.TGETS, OPS.TGETB = OPS.TGETV, OPS.TGETV

function OPS.TSETV(frame, r, ins) frame.analysis:store(r[ins.b], key_of(r, ins), r[ins.a]) end
OPS.TSETS, OPS.TSETB = OPS.TSETV, OPS.TSETV

function OPS.FNEW(frame, r, ins)
  local parent, upvalues = frame.callee, {}
  r[ins.a] = nil
  for number, capture in pairs(frame.analysis:captures(parent.root)[ins.constant]) do
    if capture.varies then frame.shared[capture.register] = true end
    upvalues[number] = parent.upvalues[capture.upvalue]
      or { fact = not capture.varies and facts.unmixed(r[capture.register]) or nil }
  end
  r[ins.a] = { closure = { body = ins.constant, root = parent.root, upvalues = upvalues, globals = parent.globals } }
  -- It may be called where the check cannot see.
  frame.analysis:call(r[ins.a], facts.UNKNOWN_LIST)
end

---@param r neap.Registers
---@param first integer
---@param count integer
---@param rest neap.Facts? what follows the registers
---@return neap.Facts
local function gather(r, first, count, rest)
  local list = { n = count + (rest and rest.n or 0), open = rest and rest.open }
  for i = 1, count do list[i] = r[first + i - 1] end
  for i = count + 1, list.n do list[i] = rest and rest[i - count] end
  return list
end

---Puts results where an instruction wants them: `b` is their count plus one, or 0 for all.
---@param frame neap.Frame
---@param r neap.Registers
---@param ins neap.Instruction
---@param list neap.Facts
local function scatter(frame, r, ins, list)
  for register in pairs(r) do
    if register >= ins.a then r[register] = nil end
  end
  for i = 1, ins.b - 1 do r[ins.a + i - 1] = facts.at(list, i) end
  frame.last = list
end

---@param frame neap.Frame
---@param r neap.Registers
---@param ins neap.Instruction
---@return neap.Facts? results nil if the call never returns
local function call(frame, r, ins)
  local rest = (ins.op == "CALLM" or ins.op == "CALLMT") and frame.last or nil
  local arguments = gather(r, ins.a + bytecode.FIRST_ARGUMENT, rest and ins.c or ins.c - 1, rest)
  local results = frame.analysis:call(r[ins.a], arguments)
  for register in pairs(frame.shared) do r[register] = nil end
  return results
end

function OPS.CALL(frame, r, ins)
  local results = call(frame, r, ins)
  if not results then return true end
  scatter(frame, r, ins, results)
end
OPS.CALLM = OPS.CALL

function OPS.VARG(frame, r, ins)
  local list = facts.from(frame.arguments, frame.code.params + 1)
  -- A single one may go straight to a local, below registers that are still in use.
  if ins.b == 2 then r[ins.a] = facts.at(list, 1) else scatter(frame, r, ins, list) end
end

---@param frame neap.Frame
---@param results neap.Facts?
---@return true
local function finish(frame, results)
  frame.results = facts.join_lists(frame.results, results, frame.analysis.heap)
  return true
end

function OPS.CALLT(frame, r, ins) return finish(frame, call(frame, r, ins)) end
OPS.CALLMT = OPS.CALLT

function OPS.RET(frame, r, ins) return finish(frame, gather(r, ins.a, ins.d - 1)) end
OPS.RET0, OPS.RET1 = OPS.RET, OPS.RET

function OPS.RETM(frame, r, ins) return finish(frame, gather(r, ins.a, ins.d, frame.last)) end

function OPS.FORI(frame, r, ins)
  r[ins.a + 3] = nil
  jump(frame, side_of(r), ins.target)
  jump(frame, side_of(r), frame.pc + 1)
  return true
end

---A `for ... in` starts with a jump to the iterator's call, which stands after the body.
function OPS.JMP(frame, r, ins)
  local step = frame.code[ins.target]
  if not (ins.loop and ins.loop.op == "ITERL") then
    jump(frame, r, ins.target)
    return true
  end
  local body = side_of(r)
  local values = frame.analysis:call(r[step.a - 3], { n = 2, r[step.a - 2] })
  for register in pairs(frame.shared) do body[register] = nil end
  scatter(frame, body, step, values or facts.UNKNOWN_LIST)
  jump(frame, side_of(r), ins.loop_end + 1)
  jump(frame, body, frame.pc + 1)
  return true
end
OPS.ISNEXT, OPS.UCLO = OPS.JMP, OPS.JMP

---@param frame neap.Frame
---@param r neap.Registers
---@param last integer the loop's last instruction
local function enter_loop(frame, r, last)
  for pc = frame.pc, last do
    local ins = frame.code[pc]
    if ins.assigns or ins.op == "VARG" or ins.op == "KNIL" then
      for register = ins.a, ins.op == "KNIL" and ins.d or ins.a do r[register] = nil end
    end
  end
  for register in pairs(frame.shared) do r[register] = nil end
end

---Walks a function. The analysis raises when it finds a change to something outer.
---@param frame neap.Frame
---@return neap.Facts? results nil if it never returns
return function(frame)
  ---@type neap.Registers?
  local r = {}
  for i = 1, frame.code.params do r[i - 1] = facts.at(frame.arguments, i) end
  for pc, ins in ipairs(frame.code) do
    if frame.waiting[pc] then
      if r then jump(frame, r, pc) end
      r, frame.waiting[pc] = frame.waiting[pc], nil
    end
    frame.pc = pc
    if r then
      if ins.loop then enter_loop(frame, r, ins.loop_end) end
      local op = OPS[ins.op]
      if op and op(frame, r, ins) then
        r = nil
      elseif not op and ins.assigns then
        r[ins.a] = nil
      end
    end
  end
  return frame.results
end
