std = "luajit"
max_line_length = 120
codes = true
self = false -- a method need not use `self`

files["tests/**/*_spec.lua"] = { std = "+busted" }
files["tests/support"] = { std = "+busted" }
