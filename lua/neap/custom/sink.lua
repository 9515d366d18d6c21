-- One call of a neap.sink or a :processor, with the batches that server/custom/sink_desk.c gives it.
local C = require "neap.c"
local envelope = require "neap.envelope"
local event = require "neap.event"
local ffi = require "ffi"
local graph = require "neap.graph"
local host = require "neap.custom.host"
local lazy = require "neap.lazy"
local new_table = require "table.new"
local stored = require "neap.state.stored"

local BYTES = ffi.typeof "const char *"
local reader, handed = ffi.new "value_reader" --[[@as any]], ffi.new "handed_meta" --[[@as any]]

---Each batch has a document of its own, so that its events can be kept.
---@param handout any
---@return any[]
local function events_of(handout)
  local events, document = new_table(handout.count, 1), lazy.new_document()
  local read = stored.reader_into(document)
  events[lazy.DOCUMENT] = true
  for i = 1, handout.count do
    local one = handout.events[i - 1]
    if one.payload == nil then
      events[i] = lazy.tombstone
    elseif one.is_value then
      events[i] = stored.read_bytes(one.payload, one.length, read)
    else
      events[i] = ffi.string(one.payload, one.length)
    end
  end
  lazy.account_for(document)
  return events
end

---@param source string
---@param partition string
---@return string|false topic
---@return string|number|false partition
local function place_of(source, partition)
  for _, node in ipairs(graph.sources) do
    if node.name == source and node.endpoint.kind == "kafka" then return event.split_topic(partition) end
  end
  return false, partition ~= "" and partition
end

---@param bytes any
---@param length integer
---@param count integer
---@return neap.Meta[]
local function metas_of(bytes, length, count)
  local metas, facts = new_table(count, 0), handed.facts
  local source, topic, partition
  reader.at, reader["end"] = bytes, bytes + length
  for i = 1, count do
    C.handed_meta_next(reader, handed)
    if handed.source ~= nil then
      source = ffi.string(handed.source)
      topic, partition = place_of(source, ffi.string(handed.partition))
    end
    local has_origin, has_window = facts.has_origin, facts.has_window
    local meta = {
      key = facts.key ~= nil and ffi.string(facts.key, facts.key_length) or nil,
      time = tonumber(facts.time_ms), source_time = tonumber(facts.source_ms), headers = {},
      source = has_origin and source or nil, partition = has_origin and partition or nil,
      offset = has_origin and tonumber(facts.offset) or nil, line = facts.line > 0 and tonumber(facts.line) or nil,
    }
    if has_origin and topic then meta.topic = topic end
    if has_window then
      meta.window_start, meta.window_end = tonumber(facts.window_start_ms), tonumber(facts.window_end_ms)
    end
    envelope.add_to(meta, facts)
    metas[i] = meta
  end
  return metas
end

---@param write function
---@param runner lightuserdata
local function write_batches(write, runner)
  local info = debug.getinfo(write, "u")
  local wants_metas = info.nparams > 1 or info.isvararg
  while true do
    local handout = C.sink_await_batch(runner, wants_metas)
    if handout == nil then return end
    local metas = wants_metas and metas_of(handout.metas.data, handout.metas.length, handout.count) or nil
    host.raise_if_failed(write(events_of(handout), metas))
    C.sink_acknowledge(runner, handout.span.first, handout.span["end"], handout.span.weight)
  end
end

---@class neap.Token
---@field ack fun(self: neap.Token) may be called again, to no effect

---@class neap.Batch
---@field events any[]
---@field metas neap.Meta[]
---@field token neap.Token
---@field earliest_source_time number

---What each token of the present call stands for, until it is acknowledged.
---@type table<neap.Token, number[]>
local spans = {}
---@type lightuserdata
local present_runner

local Token = { __metatable = false, __tostring = function() return "token" end }
local token_methods, is_token = {}, setmetatable({}, { __mode = "k" })
Token.__index = token_methods

function token_methods.ack(self)
  if not is_token[self or false] then error("write token:ack() with a colon", 0) end
  local span = spans[self]
  spans[self] = nil
  if span then C.sink_acknowledge(present_runner, span[1], span[2], span[3]) end
end

-- A batch's metas cost more than its events, so they stay packed until they are asked for.
---@type table<neap.Batch, [string, integer]>
local packed_metas = setmetatable({}, { __mode = "k" })

local Batch = {
  __index = function(self, name)
    local packed = name == "metas" and packed_metas[self]
    if not packed then return nil end
    self.metas, packed_metas[self] = metas_of(ffi.cast(BYTES, packed[1]), #packed[1], packed[2]), nil
    return self.metas
  end,
}

---@param f function
---@param runner lightuserdata
local function process_batches(f, runner)
  -- Tokens and `batches` of an earlier call no longer count.
  local own = setmetatable({}, { __mode = "k" })
  spans, present_runner = own, runner
  f(function()
    local handout = spans == own and C.sink_await_batch(runner, true) or nil
    if handout == nil then return nil end
    local span, token = handout.span, setmetatable({}, Token)
    own[token], is_token[token] = { span.first, span["end"], span.weight }, true
    local batch = { events = events_of(handout), token = token, earliest_source_time = handout.earliest_source_ms }
    packed_metas[batch] = { ffi.string(handout.metas.data, handout.metas.length), handout.count }
    return setmetatable(batch, Batch)
  end)
end

---@param endpoint neap.Endpoint
---@param runner lightuserdata
return function(endpoint, runner)
  local functions = endpoint.own_functions
  local serve = functions.write and write_batches or process_batches
  serve(host.about_to_call(functions.write or functions.f), runner)
end
