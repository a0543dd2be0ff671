-- For wrk: sends the requests in a file in turn, and the bill of one bid in twenty.
-- Arguments: the file, and the mean pause in milliseconds between a connection's requests.
local requests, bills, sent, pause = {}, {}, 0, 0
local thread
answered, bids, billed, others = 0, 0, 0, 0

function setup(started) thread = started end

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", "/bid/bench", { ["Content-Type"] = "application/json" }, body)
  end
  sent, pause = math.random(#requests), tonumber(args[2])
  if pause == 0 then delay = nil end
end

function delay() return math.floor(2 * pause * math.random() + 0.5) end

function request()
  if #bills > 0 then
    billed = billed + 1
    return wrk.format("GET", table.remove(bills) .. "?price=40")
  end
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, headers, body)
  answered = answered + 1
  if status == 200 then
    bids = bids + 1
    if bids % 20 == 0 then bills[#bills + 1] = body:match("/bill/[%w_-]+") end
  elseif status ~= 204 then
    others = others + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '\n{"seconds": %f, "requests": %d, "bids": %d, "failed": %d, "median_ms": %f, "p99_ms": %f}\n',
    summary.duration / 1e6, thread:get("answered") - thread:get("billed"), thread:get("bids"),
    thread:get("others") + errors.read + errors.write + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
