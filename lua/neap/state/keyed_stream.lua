-- The steps of a stream that keep state.
local C = require "neap.c"
local graph = require "neap.graph"
local handles = require "neap.handles"
local keyspaces = require "neap.state.keyspaces"
local options = require "neap.options"
local tables = require "neap.state.tables"

---@class neap.Stream
local Stream = handles.Stream.methods
---@class neap.Windowed: neap.Handle
---@field shape table<string, any>
local Windowed = handles.Windowed.methods

local node_of, stream_of, step_function = handles.Stream.node_of, handles.Stream.new, handles.step_function
local for_values, plain, timed, with_options = keyspaces.for_values, keyspaces.plain, keyspaces.timed,
  keyspaces.with_options

local DEFAULT_GRACE = 5000
local MAX_WINDOWS_PER_EVENT = 10000

---Builders are loaded only by a script that has such a step.
---@param module string
---@return table<string, neap.Builder>
local function builders(module)
  return require("neap.state." .. module .. "_steps")
end

---Calls `f` with each event and its key's own table, which is saved.
---@param name string
---@param f fun(value: any, state: table, meta: neap.Meta): any
---@param given { on_timer: function?, ttl: string?, version: integer?, migrate: function? }?
---@return neap.Stream
function Stream:process(name, f, given)
  local from = node_of(self, "process")
  keyspaces.claim(name, "process")
  local checked = options.check(given, with_options { on_timer = "function", ttl = "duration" }, ":process")
  local spaces = { rows = for_values(plain(name, "a process step", { queryable = true }), checked) }
  if checked.on_timer then
    spaces.event_timers = timed(name .. "/timers", "timers", { keeps_lineage = true })
    spaces.clock_timers = timed(name .. "/clock timers", "timers", { by_clock = true, keeps_lineage = true })
    spaces.timer_ids = plain(name .. "/timer ids", "timer ids")
  end
  return stream_of(graph.extend(from, "process", {
    name = name, build = builders("keyed").process, f = step_function(f, "process"), given = checked,
    keyspaces = spaces,
  }))
end

---Keeps the first event for each id that `f` returns, whatever its key.
---@param name string
---@param f fun(value: any, meta: neap.Meta): any
---@param given { ttl: string? }?
---@return neap.Stream
function Stream:dedupe(name, f, given)
  local from = node_of(self, "dedupe")
  keyspaces.claim(name, "dedupe")
  local checked = options.check(given, with_options { ttl = "duration" }, ":dedupe")
  local ids = graph.extend(from, "identify", {
    name = name, build = builders("keyed").identify, f = step_function(f, "dedupe"), rekeys = true,
    changes_context = true,
  })
  return stream_of(graph.extend(ids, "dedupe", {
    name = name, build = builders("keyed").dedupe, rekeys = true,
    keyspaces = { rows = for_values(plain(name, "a dedupe step", { queryable = true }), checked) },
  }))
end

---Gathers each key's events into lists, which go on at the first limit or at the end of input.
---@param name string
---@param given { count: integer?, bytes: string|integer|nil, time: string? }
---@return neap.Stream
function Stream:batch(name, given)
  local from = node_of(self, "batch")
  keyspaces.claim(name, "batch")
  local checked = options.check(given, with_options { count = "positive", bytes = "size", time = "duration" }, ":batch")
  if not (checked.count or checked.bytes or checked.time) then error(":batch needs `count`, `bytes` or `time`", 0) end
  if checked.time == 0 then error('`time` must be at least "1ms"', 0) end
  return stream_of(graph.extend(from, "batch", {
    name = name, build = builders("keyed").batch, given = checked, changes_context = true,
    keyspaces = {
      rows = for_values(plain(name, "a batch step", { keeps_lineage = true }), checked),
      heads = plain(name .. "/heads", "batch heads"),
      deadlines = timed(name .. "/deadlines", "deadlines", { by_clock = true, fires_at = C.INPUT_PAUSES }),
    },
  }))
end

---A table of each key's running total.
---@param name string
---@param given { seed: any, add: fun(total: any, value: any, meta: neap.Meta): any }
---@param store neap.StoreOptions?
---@return neap.Table
function Stream:reduce(name, given, store)
  return tables.reduced(node_of(self, "reduce"), name, tables.reduce_options(given, store, false))
end

---A table of each key's latest value; neap.tombstone deletes.
---@param name string
---@param store neap.StoreOptions?
---@return neap.Table
function Stream:to_table(name, store)
  local from = node_of(self, "to_table")
  local checked = tables.store_options(store, {}, ":to_table")
  checked.name = tables.name_of(name, checked, "to_table")
  return tables.materialised(from, checked, "to_table")
end

---Tumbling (`size`), hopping (`size` and `every`) or session (`gap`) windows, to be reduced.
---@param given { size: string?, every: string?, gap: string?, grace: string?, updates: boolean? }
---@return neap.Windowed
function Stream:window(given)
  local spec = { size = "duration", every = "duration", gap = "duration", grace = "duration", updates = "boolean" }
  local from, shape = node_of(self, "window"), options.check(given, spec, ":window")
  if not shape.size == not shape.gap or shape.gap and shape.every then
    error(":window takes `size`, `size` and `every`, or `gap`", 0)
  end
  if shape.size == 0 or shape.every == 0 or shape.gap == 0 then error('a window must be at least "1ms" long', 0) end
  if shape.every and shape.every > shape.size then
    error("`every` is longer than `size`, so events would be in no window", 0)
  end
  if shape.every and shape.size / shape.every > MAX_WINDOWS_PER_EVENT then
    error(("each event would be in more than %d windows; make `every` longer"):format(MAX_WINDOWS_PER_EVENT), 0)
  end
  shape.grace = shape.grace or DEFAULT_GRACE
  return handles.Windowed.new(from, { shape = shape })
end

---A stream with one result for each key and window, or with `updates` one for each change.
---@param name string
---@param given { seed: any, add: function, merge: function?, updates: boolean? }
---@return neap.Stream
function Windowed:reduce(name, given)
  local from, shape = handles.Windowed.node_of(self, "reduce"), self.shape
  keyspaces.claim(name, "reduce")
  local spec = with_options { seed = "any", add = "function", merge = "function", updates = "boolean" }
  local checked = options.check(given, spec, ":reduce")
  if not checked.add then error(":reduce needs `add`", 0) end
  if shape.gap and not checked.merge then error("sessions need `merge`, to join the totals of two that meet", 0) end
  for option, item in pairs(shape) do checked[option] = checked[option] or item end
  local kind = shape.gap and ("sessions with a gap of %d ms"):format(shape.gap)
    or ("windows of %d ms every %d ms"):format(shape.size, shape.every or shape.size)
  -- An event exactly `gap` after a session's last still belongs to it.
  local grace = shape.grace + (shape.gap and 1 or 0)
  local rows = timed(name, kind, { grace = grace, holds_back = grace, closes_for_good = true, keeps_lineage = true })
  return stream_of(graph.extend(from, "window", {
    name = name, build = builders("window")[shape.gap and "session" or "fixed"], given = checked,
    changes_context = true,
    keyspaces = { rows = for_values(rows, checked), open = shape.gap and plain(name .. "/open", kind) or nil },
  }))
end

---@param from neap.Node
---@param other neap.Node
---@param f function
---@param step string
---@param given table<string, any>
---@return neap.Node
local function join_within(from, other, f, step, given)
  if not (given.name and given.within) then error((":%s of two streams needs { name =, within = }"):format(step), 0) end
  local name, kind = keyspaces.claim(given.name, step), ("a join within %d ms"):format(given.within)
  given.grace = given.grace or DEFAULT_GRACE
  local wait = given.within + given.grace + 1
  return graph.join(from, other, "within", {
    name = name, build = builders("join").within, f = f, given = given, changes_context = true,
    keyspaces = {
      rows = for_values(plain(name, kind, { keeps_lineage = true }), given),
      alone = timed(name .. "/alone", kind, { grace = wait, holds_back = wait, keeps_lineage = true }),
      buckets = timed(name .. "/buckets", kind, { grace = wait + given.within }),
    },
  })
end

---@param step string
---@param keeps_left boolean
---@param keeps_right boolean
---@return fun(self: neap.Stream, other: neap.Stream|neap.Table, f: function, given: table?): neap.Stream
local function joining(step, keeps_left, keeps_right)
  return function(self, other, f, given)
    local from, is_stream = node_of(self, step), handles.Stream.is(other)
    if not (is_stream or handles.Table.is(other)) then
      error((":%s takes a table or a stream first"):format(step), 0)
    end
    if keeps_right and not is_stream then error("a stream has no :outer_join with a table; use :left_join", 0) end
    local spec = is_stream and with_options { name = "text", within = "duration", grace = "duration" } or {}
    local checked = options.check(given, spec, ":" .. step)
    checked.keeps_left, checked.keeps_right = keeps_left, keeps_right
    if is_stream then return stream_of(join_within(from, other.node, step_function(f, step), step, checked)) end
    local rows = other --[[@as neap.Table]].holder
    return stream_of(graph.join(from, rows, "lookup", {
      name = graph.numbered(step), build = builders("join").lookup, f = step_function(f, step), given = checked,
      keyspaces = {}, reads = { right = rows },
    }))
  end
end

---Joins each event with a table's row for its key, or with another stream's events near it in time.
Stream.join = joining("join", false, false)
---The same, and an event with no match goes on too, with nil for the other side.
Stream.left_join = joining("left_join", true, false)
---The same for two streams, for the events of both.
Stream.outer_join = joining("outer_join", true, true)
