-- A real PostgreSQL server or an SQLite file, reached through its own command-line tool.
--
--   local server = databases.postgres()     -- in `setup`; server:close() in `teardown`
--   local db = server:database(space)       -- an empty one
--   db:sql "CREATE TABLE t (n integer)"
--   db:script "input:to(database { table = 't' })"
local process = require "tests.support.process"
local Workspace = require "tests.support.workspace"

local quote = process.quote

local databases = {}

local Database = {}
Database.__index = Database

-- Starts the tool on this SQL, or on the lines that a shell command prints.
function Database:start(sql, command)
  return self.space:spawn((command and command .. " | " or "exec ") .. self.tool, sql)
end

-- Gives the rows as lines, with "|" between cells and "~" for NULL.
function Database:sql(sql)
  local result = self:start(sql).finish()
  assert(result.status == 0, sql:sub(1, 200) .. ": " .. result.err)
  return (result.out:gsub("\n$", ""))
end

function Database:await(sql, expected)
  process.await(("%s to give %s"):format(sql, expected), function() return self:sql(sql) == expected end)
end

-- Runs the SQL in a session that stays open, and gives a function that runs more and ends it.
function Database:hold(sql)
  self.space:shell "rm -f rest.sql; mkfifo rest.sql"
  local child = self:start(sql .. "; SELECT 'holding';\n", "cat - rest.sql")
  process.await("a session", function()
    assert(not child:poll(), child.err())
    return child.out():find "holding"
  end)
  return function(rest)
    self.space:write("rest.sql", rest .. ";\n")
    return child.finish()
  end
end

-- Writes p.lua, in which `database([options])` is a connector, and `input` reads in.jsonl.
function Database:script(body)
  self.space:script(("local input = neap.from(neap.file('in.jsonl', { name = 'in' })); "
    .. "local function database(options) return %s end; %s"):format(self.constructor, body))
end

local Postgres = {}
Postgres.__index = Postgres

local function service(self, action)
  local command = ("exec %s %s postgres"):format(quote(Workspace.root .. "/tests/services.sh"), action)
  if self.directory then command = ("export SERVICE_OWNER=$PPID; %s %s"):format(command, quote(self.directory)) end
  return (self.space:shell(command):gsub("\n$", ""))
end

-- The server that all specs share or, with `is_own`, one that this spec may kill.
function databases.postgres(is_own)
  local self = setmetatable({ space = Workspace.new() }, Postgres)
  self.directory = is_own and self.space:path "server"
  self.url = service(self, "start")
  self.password = self.url:match ":(%x+)@"
  return self
end

function Postgres:kill()
  assert(self.directory, "the shared server must stay up")
  service(self, "kill")
end

function Postgres:restart()
  service(self, "start")
end

function Postgres:close()
  if self.directory then service(self, "stop") end
  self.space:close()
end

-- A schema serves, and is far quicker to make than a database.
function Postgres:database(space)
  local schema = "s" .. space.home:match("%w+$"):lower()
  local url = ("%s?options=-csearch_path%%3D%s"):format(self.url, schema)
  space:write("url", url)
  local db = setmetatable({
    space = space, url = url, schema = schema, constructor = "neap.postgres(neap.secret 'url', options)",
    tool = "psql -XqAt -v ON_ERROR_STOP=1 -P null='~' " .. quote(url),
  }, Database)
  db:sql("CREATE SCHEMA " .. schema)
  return db
end

function databases.sqlite()
  local server = { close = function() end }
  function server.database(_, space)
    space:write("target.db", "")
    return setmetatable({
      space = space, constructor = "neap.sqlite('target.db', options)",
      tool = "sqlite3 -bail -nullvalue '~' -cmd '.timeout 60000' target.db",
    }, Database)
  end
  return server
end

return databases
