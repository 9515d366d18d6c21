-- Reads LuaJIT bytecode into tables. The operands are described in LuaJIT's lj_bc.h.
local bit = require "bit"
local jit = require "jit"
local util = require "jit.util" --[[@as table]]

local band, rshift, dump = bit.band, bit.rshift, string.dump

local bytecode = {}

---@class neap.Instruction
---@field op string
---@field a integer
---@field b integer
---@field c integer
---@field d integer
---@field assigns boolean whether it stores a result in register `a`
---@field target integer? where it jumps
---@field constant any the string or prototype that it names
---@field loop neap.Instruction? the instruction that jumps back, if a loop is entered here
---@field loop_end integer? the position of `loop`

---@class neap.Code
---@field [integer] neap.Instruction
---@field params integer

-- In the order of their numbers. A loop that the JIT gave up on has an opcode of its own but acts the same, so
-- FORL, ITERL and LOOP each appear twice.
local OPCODES = {}
do
  local number = 0
  for name in ([[
    ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF ISTYPE ISNUM
    MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV MULVV DIVVV MODVV POW CAT
    KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS USETN USETP UCLO FNEW
    TNEW TDUP GGET GSET TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM TSETR
    CALLM CALL CALLMT CALLT ITERC ITERN VARG ISNEXT RETM RET RET0 RET1
    FORI JFORI FORL FORL JFORL ITERL ITERL JITERL LOOP LOOP JLOOP JMP
  ]]):gmatch "%S+" do
    OPCODES[number], number = name, number + 1
  end
end

local MODE_RESULT, MODE_STRING, MODE_FUNCTION, MODE_JUMP = 1, 10, 12, 13
local UPVALUE_IS_LOCAL, UPVALUE_IS_CONSTANT = 0x80, 0x40

---@param f function|userdata
---@param pc integer
---@return neap.Instruction
local function instruction_at(f, pc)
  local word, modes = util.funcbc(f, pc)
  local c, d = band(rshift(word, 16), 255), rshift(word, 16)
  local ins = {
    op = OPCODES[band(word, 255)], a = band(rshift(word, 8), 255), b = rshift(word, 24), c = c, d = d,
    assigns = band(modes, 7) == MODE_RESULT,
  }
  local mode = band(rshift(modes, 7), 15)
  if mode == MODE_STRING or mode == MODE_FUNCTION then
    local has_b = band(rshift(modes, 3), 15) ~= 0
    ins.constant = util.funck(f, -1 - (has_b and c or d))
  elseif mode == MODE_JUMP and ins.op ~= "LOOP" then
    ins.target = pc + d - 0x7fff
  end
  return ins
end

---@param f function|userdata a Lua function or a prototype
---@return neap.Code
function bytecode.read(f)
  -- The JIT overwrites instructions of hot functions, and flushing their traces puts those back.
  jit.flush(f)
  local info = util.funcinfo(f)
  local code = { params = info.params }
  for pc = 1, info.bytecodes - 1 do
    local ins = instruction_at(f, pc)
    code[pc] = ins
    if ins.target and ins.target <= pc then
      local is_for = ins.op == "FORL" or ins.op == "ITERL"
      local entry = code[is_for and ins.target - 1 or ins.target]
      entry.loop, entry.loop_end = ins, pc
    end
  end
  return code
end

---@param f function|userdata
---@param pc integer
---@return integer
function bytecode.line(f, pc)
  return util.funcinfo(f, pc).currentline
end

---@param bytes string
---@param at integer
---@return integer number
---@return integer after
local function read_uleb128(bytes, at)
  local number, scale = 0, 1
  repeat
    local byte = bytes:byte(at)
    number, scale, at = number + band(byte, 127) * scale, scale * 128, at + 1
  until byte < 128
  return number, at
end

---@class neap.Capture
---@field register integer? the local of the enclosing function, or else
---@field upvalue integer? the upvalue of the enclosing function
---@field varies boolean whether that local is assigned after its declaration

---Reads what one prototype of a stripped dump captures; lj_bcdump.h has the layout.
---@param bytes string
---@param at integer
---@return table<integer, neap.Capture> captures by upvalue number, from 0
---@return integer after
local function read_captures(bytes, at)
  local length, start = read_uleb128(bytes, at)
  local count, instructions = bytes:byte(start + 3), 0
  at = start + 4
  for _ = 1, 3 do instructions, at = read_uleb128(bytes, at) end
  at = at + 4 * instructions
  local captures, big_endian = {}, band(bytes:byte(5), 1) == 1
  for number = 0, count - 1 do
    local index, flags = bytes:byte(at + 2 * number, at + 2 * number + 1)
    if big_endian then index, flags = flags, index end
    captures[number] = band(flags, UPVALUE_IS_LOCAL) == 0 and { upvalue = index }
      or { register = index, varies = band(flags, UPVALUE_IS_CONSTANT) == 0 }
  end
  return captures, start + length
end

---What each function nested in `f` captures. Only a dump shows this.
---@param f function
---@return table<userdata, table<integer, neap.Capture>> by prototype
function bytecode.captures(f)
  local bytes, at, found = dump(f, true), 6, {}
  local function visit(parent)
    for number = 1, util.funcinfo(parent).gcconsts do
      local constant = util.funck(parent, -number)
      if type(constant) == "proto" then visit(constant) end
    end
    found[parent], at = read_captures(bytes, at)
  end
  visit(f)
  return found
end

-- No interface gives the opcode numbers or the size of a call frame, so a known function confirms the first and
-- shows the second.
local probe = bytecode.read(assert(loadstring "f(1) local t = {} t.x = t[t] for _ = 1, 2 do while t do end end"))
local names = {}
for pc, ins in ipairs(probe) do names[pc] = ins.op end
if table.concat(names, " ") ~= "GGET KSHORT CALL TNEW TGETV TSETS KSHORT KSHORT KSHORT FORI ISF JMP LOOP JMP FORL RET0"
then
  error("neap does not know the bytecode of " .. jit.version, 0)
end

---How many registers after the called function its first argument is.
bytecode.FIRST_ARGUMENT = probe[2].a - probe[1].a

return bytecode
