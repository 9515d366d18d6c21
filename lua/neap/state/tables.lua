-- Tables: the methods with which a script builds on a changing set of rows.
local C = require "neap.c"
local graph = require "neap.graph"
local handles = require "neap.handles"
local keyspaces = require "neap.state.keyspaces"
local options = require "neap.options"

---@class neap.StoreOptions
---@field name string? makes the rows queryable
---@field store "disk"|"memory"|nil
---@field cache boolean? emits only each key's last change in a checkpoint interval
---@field ttl string?
---@field type table?
---@field changelog boolean|table|nil
---@field version integer?
---@field migrate function?

---@class neap.Table: neap.Handle
---@field holder neap.Node the node that keeps its rows
---@field stem string the name from which unnamed steps after it take theirs
---@field queried_as string|false
local Table = handles.Table.methods
---@class neap.Grouped: neap.Handle
---@field f function
local Grouped = handles.Grouped.methods

local node_of, step_function = handles.Table.node_of, handles.step_function
local for_values, plain, timed = keyspaces.for_values, keyspaces.plain, keyspaces.timed

local tables = {}

local STORE_OPTIONS = {
  name = "text", store = "text", cache = "boolean", ttl = "duration", type = "table", changelog = "boolean|table",
}

---@return table<string, neap.Builder>
local function builders()
  return require "neap.state.table_steps"
end

---@param given any
---@param spec table<string, string?> the step's own options
---@param step string
---@return table<string, any>
function tables.store_options(given, spec, step)
  for name, kinds in pairs(STORE_OPTIONS) do spec[name] = kinds end
  local checked = options.check(given, keyspaces.with_options(spec), step)
  options.choose(checked.store, { disk = true, memory = true }, "`store`")
  if checked.type and not require("neap.record").is_type(checked.type) then
    error("`type` must be made by neap.record", 0)
  end
  return checked
end

---The option `name` goes before the name that a step takes first.
---@param name any
---@param given table<string, any>
---@param step string
---@return string
function tables.name_of(name, given, step)
  options.read(name, "text", ("the name for :%s, which comes first,"):format(step))
  return given.name or name
end

---Store options may stand with the functions, or after them.
---@param given any
---@param store any
---@param subtracts boolean
---@return table<string, any>
function tables.reduce_options(given, store, subtracts)
  local checked = tables.store_options(given, { seed = "any", add = "function", sub = subtracts and "function" or nil },
    ":reduce")
  for name, item in pairs(tables.store_options(store, {}, ":reduce")) do checked[name] = item end
  if not checked.add then error(":reduce needs `add`", 0) end
  if subtracts and not checked.sub then
    error("a table's :reduce needs `sub`, to take an old row out of the total", 0)
  end
  return checked
end

---@param holder neap.Node
---@param given table<string, any>
---@return neap.Table
local function table_of(holder, given)
  local rows, node = holder.keyspaces.rows, holder
  if given.cache then
    node = graph.extend(holder, "cache", {
      name = holder.name .. " cache", build = builders().cache, is_table_step = true,
      keyspaces = {
        waiting = timed(rows.name .. "/waiting", "cached changes",
          { by_clock = true, fires_at = C.INPUT_PAUSES, keeps_lineage = true }),
        shown = plain(rows.name .. "/shown", "emitted keys", { starts_as = rows }),
      },
    })
  else
    rows.cached_in = rows.name .. "/waiting"
  end
  return handles.Table.new(node, { holder = holder, stem = rows.name, queried_as = rows.queryable and rows.name })
end

---Ends a table step with the node that keeps its rows.
---@param from neap.Node
---@param given table<string, any>
---@param step string
---@param default_name string? if the script gave none
---@return neap.Table
function tables.materialised(from, given, step, default_name)
  local name = given.name and keyspaces.claim(given.name, step) or default_name --[[@as string]]
  local rows = for_values(plain(name, "a table", { queryable = given.name ~= nil }), given)
  local holder = graph.extend(from, "rows", {
    name = name, build = builders().rows, given = given, keyspaces = { rows = rows }, is_table_step = true,
  })
  return table_of(holder, given)
end

---@param from neap.Node
---@param name string
---@param given table<string, any>
---@return neap.Table
function tables.reduced(from, name, given)
  name = keyspaces.claim(tables.name_of(name, given, "reduce"), "reduce")
  local kind = given.sub and "a table's reduce step" or "a stream's reduce step"
  local rows = for_values(plain(name, kind, { queryable = true }), given)
  local holder = graph.extend(from, "reduce", {
    name = name, build = require("neap.state.keyed_steps").reduce, given = given, keyspaces = { rows = rows },
    changes_context = true, is_table_step = given.sub ~= nil,
  })
  return table_of(holder, given)
end

---@param self neap.Table
---@param step string
---@param f any
---@param store any
---@return neap.Table
local function row_by_row(self, step, f, store)
  local node = graph.extend(node_of(self, step), step, {
    build = builders()[step], f = step_function(f, step), is_table_step = true, takes_any_deletion = true,
  })
  local checked = tables.store_options(store, {}, ":" .. step)
  checked.may_be_dropped = next(checked) == nil
  return tables.materialised(node, checked, step, graph.numbered(self.stem:match "[^/]*" .. "/" .. step))
end

---Deletes the rows for which `f` gives false or nil.
---@param f fun(row: any, meta: neap.Meta): any
---@param store neap.StoreOptions?
---@return neap.Table
function Table:filter(f, store)
  return row_by_row(self, "filter", f, store)
end

---Replaces each row with the result of `f`. nil deletes the row.
---@param f fun(row: any, meta: neap.Meta): any
---@param store neap.StoreOptions?
---@return neap.Table
function Table:map(f, store)
  return row_by_row(self, "map", f, store)
end

---A map with each key's own saved table. `f` also sees deletions, as neap.tombstone.
---@param name string
---@param f fun(row: any, state: table, meta: neap.Meta): any
---@param store neap.StoreOptions?
---@return neap.Table
function Table:process(name, f, store)
  local from, checked = node_of(self, "process"), tables.store_options(store, {}, ":process")
  checked.name = tables.name_of(name, checked, "process")
  local node = graph.extend(from, "process", {
    name = name, build = builders().process, f = step_function(f, "process"), is_table_step = true,
    given = { migrate = checked.migrate },
    keyspaces = { rows = for_values(plain(checked.name .. "/state", "a process step"), checked) },
  })
  checked.version, checked.migrate = nil, nil
  return tables.materialised(node, checked, "process")
end

---@param left neap.Table
---@param right neap.Table
---@param name string
---@param fields table
---@return neap.Node
local function join_by_foreign_key(left, right, name, fields)
  local pointing = graph.extend(left.node, "point", {
    name = fields.name, build = builders().point, f = fields.given.on, rekeys = true, changes_context = true,
    is_table_step = true, given = fields.given, keyspaces = { rows = plain(name .. "/foreign keys", "foreign keys") },
  })
  local original = left.holder.keyspaces.rows
  fields.build, fields.rekeys, fields.reads = builders().subscribers, true, { right = right.holder }
  fields.keyspaces = {
    rows = plain(name .. "/left rows", "left rows", { version = original.version, migrate = original.migrate }),
    places = plain(name .. "/places", "places of left rows"),
    rest = timed(name .. "/rest", "rows still to rejoin", { by_clock = true, keeps_lineage = true }),
  }
  return graph.join(pointing, right.node, "subscribers", fields)
end

---@param step string
---@param keeps_left boolean
---@param keeps_right boolean
---@return fun(self: neap.Table, other: neap.Table, f: function, given: table?, store: neap.StoreOptions?): neap.Table
local function joining(step, keeps_left, keeps_right)
  return function(self, other, f, given, store)
    local from = node_of(self, step)
    if not handles.Table.is(other) then error(("a table's :%s takes another table first"):format(step), 0) end
    local checked = tables.store_options(given, { on = not keeps_right and "function" or nil }, ":" .. step)
    for option, item in pairs(tables.store_options(store, {}, ":" .. step)) do checked[option] = item end
    local name = checked.name or graph.numbered(("%s/%s %s"):format(self.stem, step, other.stem))
    local fields = {
      name = checked.name or graph.numbered(step), f = step_function(f, step), changes_context = true,
      is_table_step = true, given = { on = checked.on, keeps_left = keeps_left, keeps_right = keeps_right },
      build = builders().join, keyspaces = {}, reads = { left = self.holder, right = other.holder },
    }
    local node = checked.on and join_by_foreign_key(self, other, name, fields)
      or graph.join(from, other.node, "join", fields)
    return tables.materialised(node, checked, step, name)
  end
end

---Joins the rows that have the same key or, with `on`, each row with the one that it points at.
Table.join = joining("join", false, false)
---The same, and a row with no match stays too, with nil for the other side.
Table.left_join = joining("left_join", true, false)
---The same by key, for the rows of both tables.
Table.outer_join = joining("outer_join", true, true)

---Groups the rows, to be reduced. `f` returns the group's key, or nil, and may return a new value.
---@param f fun(row: any, meta: neap.Meta): any, any
---@return neap.Grouped
function Table:group_by(f)
  return handles.Grouped.new(node_of(self, "group_by"), { f = step_function(f, "group_by") })
end

---A table of each group's total. A change takes out what its key last added, and then adds.
---@param name string
---@param given { seed: any, add: function, sub: function }
---@param store neap.StoreOptions?
---@return neap.Table
function Grouped:reduce(name, given, store)
  local from, checked = handles.Grouped.node_of(self, "reduce"), tables.reduce_options(given, store, true)
  name = tables.name_of(name, checked, "reduce")
  local node = graph.extend(from, "group_by", {
    build = builders().contribute, f = self.f, rekeys = true, changes_context = true, is_table_step = true,
    takes_any_deletion = true, keyspaces = { rows = plain(name .. "/inputs", "what each key added") },
  })
  return tables.reduced(node, name, checked)
end

---A stream of every change, with neap.tombstone for a deletion. `f` picks a new key.
---@param f (fun(row: any, meta: neap.Meta): any)?
---@return neap.Stream
function Table:to_stream(f)
  local node = graph.extend(node_of(self, "to_stream"), "to_stream", {
    build = builders().to_stream, changes_context = true,
  })
  local stream = handles.Stream.new(node)
  return f and stream:key_by(step_function(f, "to_stream")) or stream
end

---The name under which `neap get` finds the rows, or nil.
---@return string?
function Table:store_name()
  node_of(self, "store_name")
  return self.queried_as or nil
end

return tables
