local in_script = require "tests.support.in_script"

describe("neap.regex", function()
  it("matches, compiled or not", function()
    in_script [==[
      local regex = neap.regex
      local pair = regex [[(?<key>\w+)=(?<value>\d+)?(!)?]]
      for _, m in ipairs { pair:match " a=12 ", regex.match("a=12", pair), regex.match("a=12", [[(?<key>a)=(\d+)]]) } do
        same({ m[0], m[1], m[2], m.key }, { "a=12", "a", "12", "a" })
        same(m[3], nil)
      end
      same(pair:match "none", nil)
      same(pair:extract "a= b=2", { key = "a" })
      same(regex.extract("b", "(?J)(?<x>a)|(?<x>b)"), { x = "b" })
      same({ regex.test("Abc", "^a"), regex.test("Abc", "^a", "i"), regex.compile("^é", "i"):test "É" },
        { false, true, true })
      same({ regex.test("é", [[\w]]), regex.test("é", [[^\w$]], "u"), regex.test("é", "^..$", "b") },
        { false, true, true })
      same({ regex.find("aébé", "é") }, { 2, 3 })
      same({ regex.find("aébé", ".", 3) }, { 4, 4 })
      same({ regex.find("abab", "a", -2) }, { 3, 3 })
      same(regex.find("ab", "", 4), nil)
      same(regex.match(neap.int "12345678901234567890", [[\d{4}$]])[0], "7890")
      same(regex.test("a\0b", "a\0b"), true)
    ]==]
  end)

  it("walks, replaces and splits", function()
    in_script [==[
      local regex, seen = neap.regex, {}
      for sign, digits in regex.gmatch("1 -22", [[(-)?(\d+)]]) do
        regex.test("another search", "(e)(r)")
        seen[#seen + 1] = tostring(sign) .. digits
      end
      same(seen, { "false1", "-22" })
      same(regex.all("a1b22", [[\d+]]), { "1", "22" })
      same(regex.all("a1b22", [[(?<n>\d+)]])[2].n, "22")
      same(regex.all("éab", "a*"), { "", "a", "", "" })
      same(neap.json.encode(regex.all("x", "y")), "[]")
      same(regex.replace("a=1 b=2", [[(?<k>\w)=(\d)]], "$2:${k}x $k [$0] $$1 $"),
        "1:ax a [a=1] $1 $ 2:bx b [b=2] $1 $")
      same(regex.replace("aaa", "a", 7, 2), "77a")
      same(regex.replace("éb", "", "-"), "-é-b-")
      same(regex.replace("1 2 3", [[\d]], function(n) return n ~= "2" and regex.replace(n * 2, "$", "!") end),
        "2! 2 6!")
      same(regex.split("a, b,,c,", [[,\s*]]), { "a", "b", "", "c", "" })
      same(regex.split(",a,b", ",", 2), { "", "a,b" })
      same(regex.split("aéb", ""), { "a", "é", "b" })
      same(regex.split("oneTwoThree", "(?=[A-Z])"), { "one", "Two", "Three" })
      same(regex.split("", ","), { "" })
      local all = "é"
      for byte = 0, 127 do all = all .. string.char(byte) end
      same(regex.match(all, regex.escape(all), "x")[0], all)
      same(regex.test("axb", regex.escape "a.b"), false)
    ]==]
  end)

  it("takes an invalid byte for one character, and keeps it", function()
    in_script [==[
      local m = neap.regex.match("caf\233 é\255\195", [[^(\S+) (.*)$]])
      same(m[1], "caf\233")
      same(m[2], "é\255\195")
      same(neap.regex.replace("\255é1", "[é]", "e"), "\255e1")
      same(neap.regex.test("\255", [[\xff]], "b"), true)
    ]==]
  end)

  it("gives up on endless backtracking, but not on long texts or many patterns", function()
    in_script [==[
      raises("match limit", neap.regex.test, ("a"):rep(60) .. "!", "^(a+)+$")
      same(neap.regex.test(("ab\n"):rep(100000), [[^(.|\n)*$]]), true)
      same(neap.regex.test(("a"):rep(2e7) .. "bc", "^.*?bc"), true)
      same(#neap.regex.all(("é\255 "):rep(100000), [[\S+]]), 100000)
      local first = neap.regex "^0$"
      for i = 1, 3000 do same(neap.regex.test(i, "^" .. i .. "$"), true) end
      same(first:test "0", true)
    ]==]
  end)

  it("names a wrong argument", function()
    in_script [==[
      local regex = neap.regex
      raises("at offset 2: missing closing parenthesis", regex.compile, "(a")
      raises("`pattern` of neap.regex.test", regex.test, "a", "(")
      raises("flags", regex.compile, "a", "g")
      raises("`flags` of regex:test", function() regex("a"):test("A", "i") end)
      raises("`text` of neap.regex.match must be text, not a regex", regex.match, regex "a", "a")
      raises("with a colon", regex("a").match, "a")
      raises("no such group", regex.replace, "x", "(a)", "$2")
      raises("`replacement` of neap.regex.replace", regex.replace, "a", "a")
      raises("(?<name>...)", regex.extract, "a", "(a)")
    ]==]
  end)
end)
