-- For wrk: sends the requests in a file in turn, and prints the bill's address of one bid in twenty.
-- Arguments: the file, the mean pause in milliseconds between a connection's requests, and whether to send
-- a loss notice for each other bid.
local requests, losses, sent, pause, report_losses = {}, {}, 0, 0, false
local thread
answered, bids, lost, others = 0, 0, 0, 0

function setup(started) thread = started end

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", "/bid/bench", { ["Content-Type"] = "application/json" }, body)
  end
  sent, pause = math.random(#requests), tonumber(args[2])
  report_losses = args[3] == "True"
  if pause == 0 then delay = nil end
end

function delay() return math.floor(2 * pause * math.random() + 0.5) end

function request()
  if #losses > 0 then
    lost = lost + 1
    return wrk.format("GET", table.remove(losses) .. "?reason=102&min=90")
  end
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, headers, body)
  answered = answered + 1
  if status == 200 then
    bids = bids + 1
    if bids % 20 == 0 then
      io.write(body:match("/bill/[%w_-]+"), "?price=40\n")
      io.flush()
    elseif report_losses then
      losses[#losses + 1] = body:match("/loss/[%w_-]+")
    end
  elseif status ~= 204 then
    others = others + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '\n{"seconds": %f, "requests": %d, "bids": %d, "failed": %d, "median_ms": %f, "p99_ms": %f}\n',
    summary.duration / 1e6, thread:get("answered") - thread:get("lost"), thread:get("bids"),
    thread:get("others") + errors.read + errors.write + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
