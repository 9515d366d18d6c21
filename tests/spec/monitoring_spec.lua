-- /metrics and /healthz.
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"
local process = require "tests.support.process"
local serving = require "tests.support.serving"

local LATENCY = 'neap_latency_seconds{pipeline="p"}'

describe("monitoring", function()
  local space, server
  before_each(function()
    space = Workspace.new()
    server = Server.start(space, { http = true, env = { TOKEN = "hunter2-token" } })
  end)
  after_each(function() space:close() end)

  local function assert_promtool_accepts()
    local tool = space:shell(process.quote(space.root .. "/tools/debian-tool.sh") .. " prometheus promtool")
    local text = server:monitor("GET", "/metrics").body
    local result = space:spawn(process.quote(tool:match "[^\n]+") .. " check metrics", text).finish()
    assert.same({ status = 0, out = "", err = "" }, result)
    local seen = {}
    for series in text:gmatch "\n([%a_][^\n]*) %S+" do
      assert.is_nil(seen[series], series)
      seen[series] = true
    end
  end

  local function assert_failing(state)
    local health = server:monitor("GET", "/healthz")
    assert.equal(503, health.status)
    assert.same({ status = "failing", failing = { { name = "p", state = state } } }, health.json)
    local first = server:metrics()[LATENCY]
    process.await("the latency to rise", function() return server:metrics()[LATENCY] > first + 0.1 end)
    assert.equal(0, server:metrics()['neap_pipeline_healthy{pipeline="p"}'])
  end

  local function await_health()
    process.await("health", function() return server:monitor("GET", "/healthz").status == 200 end)
  end

  it("counts events by step, and shows a script's own metrics", function()
    assert_promtool_accepts()
    space:write("odd \"name\\.in", "1\n2\n3\nbad\n")
    space:script [[
      local seen = neap.counter("seen_total", { help = "Lines\nseen \\ so far." })
      local sizes = neap.histogram("sizes", { buckets = { 1, 2.5 } })
      neap.from(neap.file("odd*.in", { format = "lines", name = 'odd "in\\' }))
        :map(function(line) return line + 0 end)
        :map(function(n) seen:inc(1, { pipeline = 'a"\n\\', z = "pipeline=" }) sizes:observe(n) return n end)
        :filter(function(n) return n > 1 end)
        :key_by(function() return "all" end)
        :process("counts", function(n, state) state.n = (state.n or 0) + 1 return n end)
        :to(neap.null())]]
    server:must "load p.lua"
    serving.await_count(server, "p", 2)
    assert_promtool_accepts()
    local samples = server:metrics()
    for series, value in pairs {
      ['neap_pipeline_state{pipeline="p",state="running"}'] = 1,
      ['neap_events_in_total{pipeline="p"}'] = 4,
      ['neap_events_out_total{pipeline="p"}'] = 2,
      ['neap_dead_letters_total{pipeline="p"}'] = 1,
      ['neap_source_lag{pipeline="p",source="odd \\"in\\\\",unit="bytes"}'] = 0,
      ['seen_total{pipeline="p",exported_pipeline="a\\"\\n\\\\",z="pipeline="}'] = 3,
      ['sizes_bucket{pipeline="p",le="2.5"}'] = 2,
      ['sizes_bucket{pipeline="p",le="+Inf"}'] = 3,
      ['sizes_sum{pipeline="p"}'] = 6,
    } do
      assert.equal(value, samples[series], series)
    end
    for _, name in ipairs { "checkpoint_seconds_total", "state_cached_bytes", "script_memory_bytes" } do
      assert.is_true(samples["neap_" .. name .. '{pipeline="p"}'] > 0, name)
    end
    local counts = {}
    for number, step in ipairs(server:status("p").steps) do
      local labels = ('{pipeline="p",step="%s",number="%d"}'):format(step.name:gsub('["\\]', "\\%0"), number)
      counts[#counts + 1] = ("%s %d>%d!%d"):format(step.kind, samples["neap_step_events_in_total" .. labels],
        samples["neap_step_events_out_total" .. labels], samples["neap_step_errors_total" .. labels])
    end
    assert.matches("map 4>3!1, map 3>3!0, filter 3>2!0, key_by 2>2!0, process 2>2!0", table.concat(counts, ", "))
  end)

  it("shows the size of stored state, also of a paused pipeline", function()
    space:shell "seq 5000 > p.in"
    space:script [[local keyed = neap.from(neap.file("p.in", { format = "lines" })):key_by(function(n) return n end)
      for _, name in ipairs { "a", "b" } do
        keyed:process(name, function(_, state) state.text = ("x"):rep(100) end):to(neap.null { name = name })
      end]]
    server:must "load p.lua"
    server:await("p", "to read it all", function(status) return status.events_in == 5000 end)
    server:must "pause p"
    local samples = process.await("a count", function()
      local now = server:metrics()
      return now['neap_state_stored_rows{pipeline="p"}'] and now
    end)
    assert.same({ 10000, 0 },
      { samples['neap_state_stored_rows{pipeline="p"}'], samples['neap_state_cached_rows{pipeline="p"}'] })
    assert.near(10000 * 125, samples['neap_state_stored_bytes{pipeline="p"}'], 10000 * 25)
    assert_promtool_accepts()
  end)

  it("stays valid when pipelines give one name different types", function()
    for name, use in pairs {
      a = 'neap.histogram("size"):observe(1) neap.gauge("level"):set(1)',
      b = 'neap.gauge("size"):set(2) neap.gauge("level"):set(2)',
      c = 'neap.gauge("size_count"):set(3)',
    } do
      space:script(use .. ' neap.from(neap.tick "1h"):to(neap.null())', name .. ".lua")
      server:must("load " .. name .. ".lua")
    end
    assert_promtool_accepts()
    local samples = server:metrics()
    assert.same({ 1, 2, 2 }, { samples['level{pipeline="a"}'], samples['level{pipeline="b"}'],
      samples.neap_clashing_series })
  end)

  it("fails for a failed pipeline, and shows neither its event nor its secret", function()
    space:script [[neap.pipeline { on_error = "stop" }
      local token = neap.env "TOKEN"
      neap.from(neap.list { "card-4111" }):map(function(e) error(e .. " " .. token) end):to(neap.null())]]
    server:neap "load p.lua"
    local status = server:await_state("p", "failed")
    assert.matches("card-4111 [secret]", status.last_error, 1, true)
    assert.matches("p: last error, at [^\n]*card%-4111", server:must "status")
    assert_failing "failed"
    assert_promtool_accepts()
    for _, path in ipairs { "/metrics", "/healthz", "/v1/pipelines", "/v1/pipelines/p/dead", "/" } do
      assert.not_matches("card-4111", server:monitor("GET", path).body, 1, true)
    end
    assert.not_matches("hunter2", server:monitor("GET", "/metrics").body .. server:log())
    server:must "pause p"
    assert.same({ status = "ok", failing = {} }, server:monitor("GET", "/healthz").json)
  end)

  it("changes nothing over TCP", function()
    serving.counting(space, "p", "v1")
    assert.equal(404, server:monitor("PUT", "/v1/pipelines/p", '{"path":"p.lua"}').status)
    assert.equal(405, server:monitor("POST", "/metrics").status)
    assert.equal("[]\n", server:must "status --json")
  end)

  it("fails while a process is frozen, and the others go on", function()
    serving.counting(space, "p", "v1")
    serving.counting(space, "q", "v1")
    server:must "load p.lua"
    server:must "load q.lua"
    serving.feed(server, "p", "a", 1)
    local pid = server:signal_pipeline("p", "STOP")
    assert_failing "stalled"
    serving.feed(server, "q", "a", 1)
    process.signal(pid, "CONT")
    await_health()
    server:signal_pipeline("p", "STOP")
    server:must "pause p"
    assert.not_matches("killed", server:log())
  end)

  it("fails while a sink is stuck, but not for a backlog that moves", function()
    space:shell "mkfifo pipe && seq 1000000 > p.in"
    space:spawn "exec sleep 600 <>pipe"
    space:script [[neap.pipeline { timeout = "500ms" }
      neap.from(neap.file("p.in", { format = "lines" })):to(neap.file("pipe", { format = "lines" }))]]
    server:must "load p.lua"
    server:await_state("p", "stalled")
    assert_failing "stalled"
    space:spawn "exec <pipe; while head -c 20000 >/dev/null; do sleep 0.05; done"
    await_health()
    assert.is_true(server:status("p").sources[1].lag > 0)
  end)
end)
