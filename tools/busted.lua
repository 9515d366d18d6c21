-- Busted's own command takes whichever `lua` is the default, and the specs need LuaJIT.
-- Usage: luajit tools/busted.lua [BUSTED_OPTIONS] [SPEC...]
require "busted.runner" { standalone = false }
