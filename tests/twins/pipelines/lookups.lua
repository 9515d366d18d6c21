-- Each script is given `name(id)`, which asks a service. Its answers overtake each other.
return {
  { "enrich before state, with siblings that fail", small = true, dead = { "unlucky", "no key" }, [[
    write(events:flat_map(function(e) return e.n % 3 == 0 and { { id = -e.id, n = 1, key = e.key }, e } or { e } end)
      :enrich(function(e, meta)
        e.name = e.n % 4 > 0 and name(e.id) or nil
        fail_if(e.bad, e.id)
        e.seen_at = meta.time
        return e.n < 95 and e or nil
      end, { concurrency = 16 })
      :key_by(function(e) return e.key end)
      :process("seen", function(e, state)
        state.hash = mix(state.hash, e.id)
        return { name = e.name, at = e.seen_at, hash = state.hash }
      end), true)
  ]] },

  { "a chain of enrich after state, with deletions", small = true, dead = { "unlucky" }, [[
    write(with_deletions(keyed():process("seen", function(e, state)
      state.hash = mix(state.hash, e.id)
      e.hash = state.hash
      return e
    end)):enrich(function(e, meta)
      e.first = e.n % 2 == 0 and meta.key .. name(e.id) or nil
      return e
    end, { concurrency = 7 })
      :flat_map(function(e) return e ~= GONE and e.n < 20 and { { id = e.id, n = 0 }, e } or { e } end)
      :enrich(function(e)
        local second = e.n % 3 == 0 and name(e.hash or 0) or nil
        fail_if(e.bad, e.id)
        return { first = e.first, second = second, hash = e.hash }
      end), true)
  ]] },

  { "enrich between two windows", small = true, dead = { "unlucky" }, [[
    local function add(total, e) return { id = mix(total.id, e.id), name = e.name } end
    write(keyed():window { size = "10s", grace = "1m" }:reduce("short", { seed = {}, add = add })
      :enrich(function(total, meta)
        total.name = name(total.id) .. " until " .. meta.window_end % 100000
        fail_if(total.id % 17 == 0, total.id)
        return total
      end)
      :window { size = "1m" }:reduce("long", { seed = {}, add = add }), true)
  ]] },
}
