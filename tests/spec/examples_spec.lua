local Workspace = require "tests.support.workspace"
local http = require "tests.support.http"
local lfs = require "lfs"
local quote = require("tests.support.process").quote

local EXAMPLES = Workspace.root .. "/examples"

local function names_in(directory, mode)
  local names = {}
  for name in lfs.dir(directory) do
    if not name:find "^%." and lfs.attributes(directory .. "/" .. name, "mode") == mode then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return names
end

describe("the example", function()
  local space

  before_each(function() space = Workspace.new() end)
  after_each(function() space:close() end)

  local function files_in(directory)
    local files = {}
    for _, name in ipairs(names_in(space:path(directory), "file")) do
      files[name] = space:read(directory .. "/" .. name)
    end
    return files
  end

  for _, name in ipairs(names_in(EXAMPLES, "directory")) do
    it(name .. " writes what is expected, also on a second run", function()
      space:shell(("cp -R %s/. . && rm -rf out"):format(quote(EXAMPLES .. "/" .. name)))
      for _ = 1, 2 do
        local settings = ("NEAP=%s SERVICES=%s PORT=%d"):format(
          quote(space.binary), quote(space.root .. "/tests/services.sh"), http.free_port())
        local result = space:read "run.sh" and space:spawn(settings .. " exec ./run.sh").finish()
          or space:neap("run " .. name .. ".lua")
        assert.equal(0, result.status, result.err)
        assert.same(files_in "expected", files_in "out")
      end
    end)
  end
end)
