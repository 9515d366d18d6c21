-- neap.cache: one worker's scratch space, which forgets the entry that has gone unused longest.
local C = require "neap.c"
local arguments = require "neap.lib.arguments"
local class = require "neap.lib.class"
local options = require "neap.options"
local value = require "neap.value"

local DEFAULT_SIZE = 10000

---@class neap.lib.CacheEntry
---@field key string
---@field value any
---@field expires number?
---@field newer neap.lib.CacheEntry
---@field older neap.lib.CacheEntry

---@class neap.lib.Cache
---@field entries table<string, neap.lib.CacheEntry>
---@field ring neap.lib.CacheEntry holds nothing, and stands between the newest entry and the oldest
---@field count integer
---@field size integer
---@field ttl number?

local methods = {}
local Cache = class("cache", methods)

---@param entry neap.lib.CacheEntry
local function unlink(entry)
  entry.newer.older, entry.older.newer = entry.older, entry.newer
end

---@param cache neap.lib.Cache
---@param entry neap.lib.CacheEntry
local function link_as_newest(cache, entry)
  local ring, newest = cache.ring, cache.ring.older
  entry.newer, entry.older = ring, newest
  newest.newer, ring.older = entry, entry
end

---@param cache neap.lib.Cache
---@param entry neap.lib.CacheEntry
local function remove(cache, entry)
  unlink(entry)
  cache.entries[entry.key], cache.count = nil, cache.count - 1
end

---@param cache table
---@return neap.lib.Cache
local function emptied(cache)
  local ring = {}
  ring.newer, ring.older = ring, ring
  cache.entries, cache.ring, cache.count = {}, ring, 0
  return cache
end

---@param key string|number
---@return any
function methods:get(key)
  local cache = Cache:state(self, "get")
  local entry = cache.entries[arguments.text(key, "cache:get", "key")]
  if not entry then return nil end
  if entry.expires and tonumber(C.clock_steady_ms()) >= entry.expires then
    remove(cache, entry)
    return nil
  end
  unlink(entry)
  link_as_newest(cache, entry)
  return value.copy(entry.value)
end

---@param key string|number
---@param item any nil removes the entry
---@param ttl string? in place of the cache's
function methods:set(key, item, ttl)
  local cache = Cache:state(self, "set")
  key = arguments.text(key, "cache:set", "key")
  local lifetime = ttl and arguments.duration(ttl, "`ttl` of cache:set") or cache.ttl
  item = value.copy(item)
  if cache.entries[key] then remove(cache, cache.entries[key]) end
  if item == nil then return end
  if cache.count == cache.size then remove(cache, cache.ring.newer) end
  local ring = cache.ring
  local expires = lifetime and tonumber(C.clock_steady_ms()) + lifetime or nil
  local entry = { key = key, value = item, expires = expires, newer = ring, older = ring }
  link_as_newest(cache, entry)
  cache.entries[key], cache.count = entry, cache.count + 1
end

function methods:clear()
  emptied(Cache:state(self, "clear"))
end

---@param settings { size: integer?, ttl: string? }?
---@return userdata
return function(settings)
  local checked = options.check(arguments.plain(settings), { size = "positive", ttl = "duration" }, "neap.cache")
  return Cache:wrap(emptied { size = checked.size or DEFAULT_SIZE, ttl = checked.ttl })
end
