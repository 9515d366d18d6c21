-- TLS and SASL, through `config`.
local http = require "tests.support.http"
local Kafka = require "tests.support.kafka"
local new_rig = require "tests.support.kafka_source"
local Server = require "tests.support.server"
local Workspace = require "tests.support.workspace"

local PASSWORD = "correct-horse"

describe("a secured broker", function()
  local keys, topic, addresses = nil, nil, {}

  local function start()
    keys = Workspace.new()
    for _, name in ipairs { "broker", "client" } do
      keys:shell(([[openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=NAME \
        -addext subjectAltName=IP:127.0.0.1,DNS:127.0.0.1 -keyout NAME.key -out NAME.crt &&
        cat NAME.key NAME.crt >NAME.pem]]):gsub("NAME", name))
    end
    local listeners = {}
    for _, name in ipairs { "SSL", "SASL_SSL" } do
      addresses[name] = "127.0.0.1:" .. http.free_port()
      listeners[#listeners + 1] = name .. "://" .. addresses[name]
    end
    local kafka = Kafka.own {
      listeners = table.concat(listeners, ","),
      ["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      ["allow.everyone.if.no.acl.found"] = "true", ["super.users"] = "User:ANONYMOUS",
      ["ssl.keystore.type"] = "PEM", ["ssl.keystore.location"] = keys:path "broker.pem",
      ["ssl.truststore.type"] = "PEM", ["ssl.truststore.location"] = keys:path "client.crt",
      ["listener.name.ssl.ssl.client.auth"] = "required",
      ["sasl.enabled.mechanisms"] = "PLAIN,SCRAM-SHA-256",
      ["listener.name.sasl_ssl.plain.sasl.jaas.config"] =
        ('org.apache.kafka.common.security.plain.PlainLoginModule required user_app="%s";'):format(PASSWORD),
      ["listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config"] =
        "org.apache.kafka.common.security.scram.ScramLoginModule required;",
    }
    kafka:add_user("app", PASSWORD)
    topic = kafka:topic()
    kafka:produce(topic, { "1", "2" })
    return kafka
  end

  local rig = new_rig({ setup = setup, teardown = teardown, before_each = before_each, after_each = after_each }, start)
  teardown(function() keys:close() end)

  local function connect(protocol, config, other_topic)
    config["security.protocol"] = config["security.protocol"] or protocol
    config["ssl.ca.location"] = config["ssl.ca.location"] or keys:path "broker.crt"
    rig:script(other_topic or topic, { brokers = addresses[protocol], config = config })
  end

  -- A server refuses a password in a script's text.
  local function secret(password)
    rig.space:write("password", password)
    return function() return "neap.secret 'password'" end
  end

  local function log_in(mechanism, password, other_topic)
    local config = { ["sasl.mechanism"] = mechanism, ["sasl.username"] = "app", ["sasl.password"] = secret(password) }
    connect("SASL_SSL", config, other_topic)
  end

  it("is read over TLS with a client's certificate", function()
    connect("SSL", { ["ssl.certificate.location"] = keys:path "client.crt", ["ssl.key.pem"] = keys:read "client.key" })
    assert.same({ "1", "2" }, rig:run "--data data")
  end)

  it("is refused if another has signed its certificate", function()
    connect("SSL", { ["ssl.ca.location"] = keys:path "client.crt" })
    assert.matches("certificate verify failed.*check the ssl settings", rig:fail())
  end)

  it("is not tried with a certificate that cannot be read", function()
    connect("SSL", { ["ssl.ca.location"] = keys:path "absent.crt" })
    assert.matches("p.lua:1: `config`: ssl.ca.location failed", rig:fail(), 1, true)
  end)

  it("points to security.protocol if that does not suit the port", function()
    connect("SSL", { ["security.protocol"] = "plaintext" })
    Server.start(rig.space, { arguments = "p.lua" }):await("p", "to show trouble", function(status)
      return status.troubles[1] and status.troubles[1].message:find "security.protocol"
    end)
  end)

  it("is read with SASL PLAIN, also through a backlog", function()
    local long = rig.kafka:topic()
    rig.kafka:produce(long, { "1" }, { rounds = 50000 })
    log_in("PLAIN", PASSWORD, long)
    assert.equal(50000, #rig:run "--data data")
  end)

  it("shows a wrong password as such, and never the password", function()
    log_in("PLAIN", "wrong-horse")
    local finite = rig:fail()
    local server = Server.start(rig.space, { arguments = "p.lua" })
    server:await("p", "to show trouble", function(status) return status.troubles[1] end)
    for _, text in ipairs { finite, server:must "status", server:log() } do
      assert.matches("Invalid username or password; check sasl", text)
      assert.is_nil(text:find "horse")
    end
  end)

  for _, case in ipairs {
    { "topic", "describe", "cannot read .*/0: .*Topic authorization failed" },
    { "topic", "create", "cannot read the topic .*Topic authorization failed" },
    { "group", "create", "the group .*Group authorization failed" },
    { "group", "describe", "the group .*Group authorization failed" },
  } do
    it(("names the right that is lacking if it may only %s the %s"):format(case[2], case[1]), function()
      local guarded = rig.kafka:topic()
      rig.kafka:produce(guarded, { "1" })
      rig.kafka:restrict(case[1], case[1] == "topic" and guarded or rig.group, case[2])
      log_in("PLAIN", PASSWORD, guarded)
      assert.matches(case[3], rig:fail "--data data")
    end)
  end

  it("is written with SASL PLAIN, and a sink's events wait for the right password", function()
    local written = rig.kafka:topic()
    local function write_with(password)
      local sink = rig:source(written, { brokers = addresses.SASL_SSL, group = false, config = {
        ["security.protocol"] = "SASL_SSL", ["ssl.ca.location"] = keys:path "broker.crt",
        ["sasl.mechanism"] = "PLAIN", ["sasl.username"] = "app", ["sasl.password"] = secret(password),
      } })
      rig.space:script(("neap.from(neap.list { 1 }):to(%s)"):format(sink))
    end
    write_with "wrong-horse"
    local server = Server.start(rig.space, { arguments = "p.lua" })
    server:await("p", "to show trouble", function(status)
      return status.troubles[1] and status.troubles[1].message:find "Invalid username or password; check sasl"
    end)
    assert.is_nil((server:must "status" .. server:log()):find "horse")
    write_with(PASSWORD)
    server:must "load p.lua"
    server:await_state("p", "finished")
    assert.equal(1, #rig.kafka:consume(written))
  end)

  it("is read with SCRAM, or says that this librdkafka is too old for Kafka 4", function()
    log_in("SCRAM-SHA-256", PASSWORD)
    local is_new = rig.space:spawn("pkg-config --atleast-version 2.6.1 rdkafka"):wait() == 0
    if is_new then
      assert.same({ "1", "2" }, rig:run())
    else
      assert.matches("Kafka 4 refuses SCRAM from any librdkafka before 2.6.1.*install a newer", rig:fail())
    end
  end)
end)
