-- :enrich against its twin, with a real service, also under SIGKILL.
local Lookups = require "tests.support.lookups"
local Workspace = require "tests.support.workspace"
local pipelines = require "tests.twins.pipelines.lookups"
local suite = require "tests.twins.suite"

describe("with a service,", function()
  local space

  setup(function()
    space = Workspace.new()
    local asking = ([[
      local api = neap.http %q
      local function name(id)
        return api:get("/item/" .. id, { query = { ms = id %% 5 == 0 and 2 or 0 } }).body:match "item [-%%d]+"
      end
    ]]):format(Lookups.start(space).url)
    for _, pipeline in ipairs(pipelines) do pipeline[2] = asking .. pipeline[2] end
  end)
  teardown(function() space:close() end)

  suite(pipelines)
end)
