-- An HTTP client over raw sockets, so that a test decides every byte and when it is sent. It only
-- ever connects to 127.0.0.1.
local ffi = require "ffi"
local process = require "tests.support.process"

ffi.cdef [[
typedef struct { uint16_t family; uint8_t port[2], host[4], zero[8]; } loopback_address;
int socket(int domain, int type, int protocol);
int bind(int fd, const void *address, unsigned size);
int listen(int fd, int backlog);
int connect(int fd, const void *address, unsigned size);
int getsockname(int fd, void *address, unsigned *size);
int setsockopt(int fd, int level, int name, const void *value, unsigned size);
intptr_t send(int fd, const void *bytes, size_t length, int flags);
intptr_t recv(int fd, void *bytes, size_t length, int flags);
int shutdown(int fd, int how);
int close(int fd);
]]

local C = ffi.C
local INET, STREAM_CLOSED_ON_EXEC, SOCKET_LEVEL, RECEIVE_TIMEOUT, SEND_TIMEOUT = 2, 0x80001, 1, 20, 21
local NO_SIGNAL, PEEK_AT_ONCE, WOULD_BLOCK = 0x4000, 0x42, 11
local ROOM = 65536
local room = ffi.new("char[?]", ROOM)

local http = {}
local Connection = {}
Connection.__index = Connection

local function address_of(port)
  return ffi.new("loopback_address", INET, { math.floor(port / 256), port % 256 }, { 127, 0, 0, 1 })
end

-- Listens on a free port. Gives it, and a function that frees it again.
function http.occupy_port()
  local fd, address = C.socket(INET, STREAM_CLOSED_ON_EXEC, 0), address_of(0)
  assert(C.bind(fd, address, 16) == 0 and C.listen(fd, 1) == 0)
  C.getsockname(fd, address, ffi.new("unsigned[1]", 16))
  return address.port[0] * 256 + address.port[1], function() C.close(fd) end
end

function http.free_port()
  local port, release = http.occupy_port()
  release()
  return port
end

-- A connection, or nil if it is refused. The time limits only keep a broken test from hanging.
function http.connect(port)
  local fd = C.socket(INET, STREAM_CLOSED_ON_EXEC, 0)
  for _, name in ipairs { RECEIVE_TIMEOUT, SEND_TIMEOUT } do
    C.setsockopt(fd, SOCKET_LEVEL, name, ffi.new("long[2]", 120, 0), 16)
  end
  if C.connect(fd, address_of(port), 16) == 0 then return setmetatable({ fd = fd, heard = "" }, Connection) end
  C.close(fd)
  return nil, "the connection was refused"
end

function Connection:close()
  if self.fd then C.close(self.fd) end
  self.fd = nil
end

-- Whether all of it was sent.
function Connection:send(text)
  return C.send(self.fd, text, #text, NO_SIGNAL) == #text
end

function Connection:stop_sending()
  C.shutdown(self.fd, 1)
end

-- Whether `answer` would find something, if only the end.
function Connection:has_heard()
  return #self.heard > 0 or C.recv(self.fd, room, 1, PEEK_AT_ONCE) >= 0 or ffi.errno() ~= WOULD_BLOCK
end

function Connection:hear_more()
  local length = tonumber(C.recv(self.fd, room, ROOM, 0))
  assert(length >= 0 or ffi.errno() ~= WOULD_BLOCK, "gave up waiting for an answer")
  if length > 0 then self.heard = self.heard .. ffi.string(room, length) end
  return length > 0
end

-- The next { status, headers, body }, or nil if the connection ends first.
function Connection:answer()
  while not self.heard:find("\r\n\r\n", 1, true) do
    if not self:hear_more() then return nil end
  end
  local head = self.heard:match "^.-\r\n\r\n"
  local answer = { status = tonumber(head:match "^HTTP/1%.%d (%d+)"), headers = {} }
  for name, value in head:gmatch "\n([^:\r]+): ([^\r]*)" do answer.headers[name:lower()] = value end
  local length = #head + tonumber(answer.headers["content-length"] or 0)
  while #self.heard < length do
    if not self:hear_more() then return nil end
  end
  answer.body, self.heard = self.heard:sub(#head + 1, length), self.heard:sub(length + 1)
  return answer
end

-- `headers` is a list of lines, and may have a `method`.
function http.head(path, headers)
  return ("%s %s HTTP/1.1\r\n%s\r\n\r\n"):format(headers.method or "POST", path,
    table.concat({ "Host: test", unpack(headers) }, "\r\n"))
end

function http.request(path, body, headers)
  headers = headers or {}
  return http.head(path, { "Content-Length: " .. #body, method = headers.method, unpack(headers) }) .. body
end

-- One request on a connection of its own.
function http.post(port, path, body, headers)
  local connection = assert(http.connect(port))
  assert(connection:send(http.request(path, body, headers)), "the request was cut off")
  local answer = connection:answer()
  connection:close()
  return assert(answer, "there was no answer")
end

-- Waits until a running pipeline answers at the path. An empty list holds no event.
function http.await_route(port, path, child)
  process.await("the route " .. path, function()
    assert(not child:poll(), child.err())
    local connection = http.connect(port)
    if not connection then return false end
    connection:send(http.request(path, "[]"))
    local answer = connection:answer()
    connection:close()
    return answer and answer.status ~= 404 and answer.status ~= 503
  end)
end

return http
