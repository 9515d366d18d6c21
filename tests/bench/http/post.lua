-- For wrk: every request posts the event that is its argument. Ends with a line of figures.
-- luacheck: globals init done wrk

function init(arguments)
  wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", arguments[1], "application/json"
end

function done(summary, latency)
  local errors = summary.errors
  print(summary.requests, errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99))
end
