-- For wrk: asks for the paths in a file, round and round, and ends with a line of JSON.
local requests, at, pause = {}, 0, 0

function init(arguments)
  pause = tonumber(arguments[2])
  for path in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("GET", path, { ["Accept-Encoding"] = "gzip" })
  end
end

function delay()
  return math.random(0, 2 * pause)
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format(
    '{"requests": %d, "failed": %d, "bytes": %d, "p50": %d, "p99": %d, "slowest": %d}\n',
    summary.requests, failed, summary.bytes,
    latency:percentile(50), latency:percentile(99), latency.max))
end
