return {
  { "process", dead = { "unlucky", "no key" }, [[
    write(with_deletions(keyed()):process("seen", function(e, state)
      if e == GONE then
        local had = state.count
        state.count, state.hash, state.last = nil, nil, nil
        return had and GONE or nil
      end
      if state.last and e.n < 30 then neap.emit(state.last) end
      e.seen = tally(state, e).count
      return e.n < 90 and e or nil
    end), true)
  ]] },

  { "process, undone by a later step of its stage", dead = { "unlucky" }, [[
    write(keyed():process("seen", function(e, state)
      neap.emit { before = state.last, ref = e.ref or "none" }
      state.last, state.hash = e, mix(state.hash, e.id)
      return { id = e.id, bad = e.bad, big = e.big, hash = state.hash }
    end):map(function(result)
      fail_if(result.bad, result.id)
      return result
    end), true)
  ]] },

  { "process without a key", small = true, dead = { "unlucky" }, [[
    write(events:process("all", function(e, state)
      if e.n < 3 then neap.timer(e.at + 45000) end
      return { hash = tally(state, e).hash }
    end, { on_timer = function(state) return state.last end }), true)
  ]] },

  -- The two ids never share a time, as their order would be open.
  { "timers that are replaced, cancelled and set by timers", dead = { "unlucky" }, [[
    write(keyed():process("watch", function(e, state, meta)
      local even = meta.time - meta.time % 2
      if e.gone then neap.cancel "quiet" else neap.timer(even + 42000 + e.n % 4 * 500, "quiet") end
      if e.n < 20 then neap.timer(even + 41001, "audit") end
      if e.n > 90 then neap.cancel "audit" end
      state.echoes = e.n % 3
      return { count = tally(state, e).count }
    end, {
      on_timer = function(state, meta)
        neap.emit { last = state.last, hash = state.hash }
        state.hash = mix(state.hash, meta.time % 1000)
        if state.echoes > 0 then neap.timer(meta.time + 1500, meta.time % 2 == 0 and "quiet" or "audit") end
        state.echoes = state.echoes - 1
        fail_if(state.hash % 23 == 0, meta.key .. " at " .. meta.time)
        return { echoes = state.echoes }
      end,
    }), true)
  ]] },

  { "short timers on two keys in a row", [[
    write(keyed():process("delay", function(e, state, meta)
      state.last = e
      neap.timer(meta.time + 4000)
      return nil
    end, { on_timer = function(state) return state.last end })
    :key_by(function(e) return e.n % 5 end)
    :process("order", function(e, state)
      state.hash = mix(state.hash, e.id)
      return { id = e.id, hash = state.hash }
    end), true)
  ]] },

  { "dedupe", dead = { "unlucky" }, [[
    write(keyed():dedupe("first", function(e) return { e.ref or "none", e.n % 8, ("long"):rep(150) } end)
      :map(function(e)
        fail_if(e.bad, e.id)
        return e
      end), true)
  ]] },

  { "dedupe without a key, by ids that may be long integers", small = true, [[
    write(events:dedupe("first", function(e) return e.n < 50 and e.big or e.ref or 0 end, { ttl = "1d" }), true)
  ]] },

  { "batch by count", flushes = true, [[ write(with_deletions(keyed()):batch("lists", { count = 4 })) ]] },
  { "batch by bytes and count", flushes = true, [[
    write(with_deletions(keyed()):batch("lists", { bytes = 3000, count = 8 }))
  ]] },
  { "batch by count without a key", small = true, flushes = true, [[
    write(events:batch("lists", { count = 37 }))
  ]] },
  { "batch by bytes without a key", small = true, flushes = true, [[
    write(events:batch("lists", { bytes = 10000 }))
  ]] },

  { "reduce", tables = { "totals" }, dead = { "unlucky" }, [[
    write(with_deletions(keyed()):reduce("totals", { seed = { hash = 7 }, add = tally }):to_stream())
  ]] },

  { "reduce without a seed, and with deletions", tables = { "best" }, [[
    write(keyed():reduce("best", {
      add = function(best, e) return e.gone and GONE or e.n >= best.n and e or best end,
    }):to_stream())
  ]] },

  { "reduce without a key, from a seed function", small = true, dead = { "unlucky" }, [[
    write(events:reduce("all", { seed = function() return { count = 100 } end, add = tally }):to_stream()
      :map(function(total) return { total.count, total.hash } end):key_by(function() return "all" end))
  ]] },
}
