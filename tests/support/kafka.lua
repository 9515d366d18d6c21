-- A real Kafka broker, and Kafka's own Java client to talk to it (tests/kafka/java/).
--
--   local kafka = Kafka.shared()                 -- in `setup`; kafka:close() in `teardown`
--   local topic = kafka:topic { partitions = 2 }
--   kafka:produce(topic, { { key = "a", value = "1" } })
--
-- A record has `value` (absent in a tombstone), `key`, `time`, `partition` and `headers`, a list of
-- { name, value }, in which the value may be absent. Lists by partition start with partition 0.
local cjson = require "cjson"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local quote = process.quote

local Kafka = {}
Kafka.__index = Kafka

local function service(self, action)
  local command = ("exec %s %s kafka"):format(quote(Workspace.root .. "/tests/services.sh"), action)
  if self.directory then
    command = ("export SERVICE_OWNER=$PPID; %s %s"):format(command, quote(self.directory))
  end
  return (self.space:shell(command):gsub("\n$", ""))
end

local function new()
  local space = Workspace.new()
  return setmetatable({ space = space, prefix = space.home:match "%w+$", names = 0 }, Kafka)
end

-- The broker that all specs share. It is started on first use, and `make test` stops it.
function Kafka.shared()
  local self = new()
  self.address = service(self, "start")
  return self
end

-- A broker for this spec alone, which it may kill. `settings` are added to the broker's own.
function Kafka.own(settings)
  local self, lines = new(), {}
  for name, value in pairs(settings or {}) do lines[#lines + 1] = name .. "=" .. value .. "\n" end
  self.space:write("broker/extra.properties", table.concat(lines))
  self.directory = self.space:path "broker"
  self.address = service(self, "start")
  return self
end

function Kafka:kill()
  assert(self.directory, "the shared broker must stay up")
  service(self, "kill")
end

-- Starts a killed broker again, with the same address and data.
function Kafka:restart()
  service(self, "start")
end

function Kafka:close()
  if self.tool then
    self.requests:close()
    self.answers:close()
  end
  if self.directory then service(self, "stop") end
  self.space:close()
end

local function start_tool(self)
  self.space:shell "mkfifo requests answers"
  self.tool = self.space:spawn(("exec %s Tool %s <requests >answers"):format(
    quote(Workspace.root .. "/tests/kafka/java.sh"), self.address))
  self.requests = assert(io.open(self.space:path "requests", "we"))
  self.answers = assert(io.open(self.space:path "answers", "re"))
end

local function ask(self, action, request)
  if not self.tool then start_tool(self) end
  request["do"] = action
  self.requests:write(cjson.encode(request), "\n")
  self.requests:flush()
  local answer = cjson.decode(self.answers:read "*l" or error("the Kafka tool has ended: " .. self.tool.err()))
  return answer.result or error(("Kafka %s: %s"):format(action, answer.error), 2)
end

-- A name for a topic or a group that no other test uses.
function Kafka:name()
  self.names = self.names + 1
  return ("%s-%d"):format(self.prefix, self.names)
end

-- Creates a topic and gives its name. `options` may hold `name`, `partitions` (1) and `config`.
function Kafka:topic(options)
  options = options or {}
  local name = options.name or self:name()
  ask(self, "create", { topic = name, partitions = options.partitions or 1, config = options.config })
  return name
end

function Kafka:grow(topic, partitions)
  ask(self, "grow", { topic = topic, partitions = partitions })
end

function Kafka:configure(topic, config)
  ask(self, "configure", { topic = topic, config = config })
end

-- Deletes the groups whose names start so, as the broker does when their offsets expire.
function Kafka:forget_groups(prefix)
  ask(self, "forget_groups", { group = prefix })
end

function Kafka:delete(topic)
  ask(self, "delete", { topic = topic })
end

-- Removes a partition's records before an offset, as retention would.
function Kafka:trim(topic, partition, before)
  ask(self, "trim", { topic = topic, partition = partition, before = before })
end

-- Gives each record's partition. A string stands for a record with that value. `options` may hold
-- `transaction` ("commit", "abort" or "open"), `rounds` (how often to write the list) and `config`.
function Kafka:produce(topic, records, options)
  options = options or {}
  local list = {}
  for i, record in ipairs(records) do list[i] = type(record) == "string" and { value = record } or record end
  return ask(self, "produce", {
    topic = topic, records = list, transaction = options.transaction, rounds = options.rounds, config = options.config,
  })
end

-- Ends the one that `produce` left open, with "commit" or "abort".
function Kafka:end_transaction(outcome)
  ask(self, "end_transaction", { outcome = outcome })
end

-- All committed records, by partition and then `offset`; with `options.uncommitted`, the others too.
function Kafka:consume(topic, options)
  return ask(self, "consume", { topic = topic, uncommitted = options and options.uncommitted })
end

-- The same once there are that many: a commit returns before readers can see its records.
function Kafka:await_records(topic, count)
  return process.await(count .. " records", function()
    local records = self:consume(topic)
    return #records >= count and records
  end)
end

-- The offset after each partition's last record or transaction marker.
function Kafka:ends(topic)
  return ask(self, "ends", { topic = topic })
end

-- What a group has committed for each partition, or -1.
function Kafka:offsets(group, topic)
  return ask(self, "offsets", { group = group, topic = topic })
end

function Kafka:set_offsets(group, topic, offsets)
  ask(self, "set_offsets", { group = group, topic = topic, offsets = offsets })
end

-- The ids of a group's members.
function Kafka:members(group)
  return ask(self, "members", { group = group })
end

-- Has a Java consumer join a group, and waits until it has a partition. `protocol` is "classic" or "consumer".
function Kafka:join(group, topic, protocol)
  ask(self, "join", { group = group, topic = topic, protocol = protocol })
end

function Kafka:leave()
  ask(self, "leave", {})
end

-- Allows only this operation on a "topic" or a "group". The broker needs an authorizer.
function Kafka:restrict(kind, name, operation)
  ask(self, "restrict", { kind = kind, name = name, operation = operation })
end

-- For SCRAM-SHA-256.
function Kafka:add_user(name, password)
  ask(self, "add_user", { name = name, password = password })
end

return Kafka
