-- Clients that keep posting numbered events, and remember which were acknowledged. Each request
-- holds two events, so that one that was taken in part would show.
local assert = require "luassert"
local http = require "tests.support.http"

local Senders = {}
Senders.__index = Senders

function Senders.new(port, path, count)
  return setmetatable({
    port = port, path = path, count = count, connections = {}, sent = 0,
    acknowledged = {}, outcomes = setmetatable({}, { __index = function() return 0 end }),
  }, Senders)
end

function Senders:note(outcome)
  self.outcomes[outcome] = self.outcomes[outcome] + 1
end

-- Every client sends a request, `meanwhile` is called, and every client reads its answer. Some
-- connect anew. `outcomes` counts each status, "refused" and "broken".
function Senders:round(meanwhile)
  local numbers = {}
  for i = 1, self.count do
    local connection = self.connections[i] or http.connect(self.port)
    self.connections[i] = connection
    if connection then
      self.sent = self.sent + 1
      numbers[i] = self.sent
      connection:send(http.request(self.path, ('{"id":%d,"part":1}\n{"id":%d,"part":2}'):format(self.sent, self.sent)))
    else
      self:note "refused"
    end
  end
  if meanwhile then meanwhile() end
  for i, number in pairs(numbers) do
    local answer = self.connections[i]:answer()
    self:note(answer and answer.status or "broken")
    if answer and answer.status == 200 then self.acknowledged[number] = true end
    if not answer or answer.headers.connection == "close" or math.random(8) == 1 then
      self.connections[i]:close()
      self.connections[i] = nil
    end
  end
end

function Senders:close()
  for _, connection in pairs(self.connections) do connection:close() end
  self.connections = {}
end

-- No request is sent twice, so each must be there once or, unless it was acknowledged, not at all.
-- Gives the number that are there.
function Senders:assert_kept(output)
  local parts, count = {}, 0
  for id, part in output:gmatch '"id":(%d+),"part":(%d)' do
    parts[tonumber(id)] = (parts[tonumber(id)] or "") .. part
  end
  for id in pairs(self.acknowledged) do assert(parts[id], "the acknowledged request " .. id .. " is lost") end
  for id, found in pairs(parts) do
    assert.equal("12", found, "the parts of request " .. id)
    count = count + 1
  end
  return count
end

return Senders
