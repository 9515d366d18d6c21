local in_script = require "tests.support.in_script"

describe("the library's text functions", function()
  it("hash to the published values", function()
    in_script [[
      local hash = neap.hash
      same(hash.md5 "abc", "900150983cd24fb0d6963f7d28e17f72")
      same(hash.sha1 "abc", "a9993e364706816aba3e25717850c26c9cd0d89d")
      same(hash.sha256 "abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
      same(hash.sha384("abc"):sub(1, 32), "cb00753f45a35e8bb5a03d699ac65007")
      same(hash.sha512 "abc", "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
        .. "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f")
      same(hash.xxh64 "", "ef46db3751d8e999")
      same(hash.xxh3 "", "2d06800538d394c2")
      same(hash.crc32(123456789), "cbf43926")
      same(hash.crc32("123456789", "number"), 0xcbf43926)
      same(hash.md5("", "base64"), "1B2M2Y8AsgTpgAmY7PhCfg==")
      same(neap.base64.encode_url(hash.sha1("x", "raw")), hash.sha1("x", "base64url"))
      same(hash.md5(neap.int "18446744073709551615"), hash.md5 "18446744073709551615")
      local question = "what do ya want for nothing?"
      same(hash.hmac("md5", "Jefe", question), "750c783e6ab0b503eaa86e310a5db738")
      same(hash.hmac("sha1", "Jefe", question), "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79")
      same(hash.hmac("sha256", ("\170"):rep(131), "Test Using Larger Than Block-Size Key - Hash Key First"),
        "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54")
      same(hash.hmac("sha256", "", ""), "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad")
      same({ hash.equal("a\0b", "a\0b"), hash.equal("a\0b", "a\0c"), hash.equal("a", "ab") }, { true, false, false })
      raises("`text` of neap.hash.sha256 must be text, not a table", hash.sha256, {})
      raises("`encoding` of neap.hash.md5", hash.md5, "a", "HEX")
      raises("`algorithm` of neap.hash.hmac", hash.hmac, "the key", "text", "sha256")
      same(select(2, pcall(hash.hmac, "the key", "text", "sha256")):find "the key", nil)
    ]]
  end)

  it("read and write base64", function()
    in_script [[
      local base64 = neap.base64
      for length, text in ipairs { "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy" } do
        same(base64.encode(("foobar"):sub(1, length)), text)
      end
      same(base64.encode_url "\251\255", "-_8")
      same(base64.decode "Zm9v\r\nYg==\n", "foob")
      local bytes = ""
      for byte = 255, 0, -1 do
        same(base64.decode(base64.encode(bytes)), bytes)
        same(base64.decode_url(base64.encode_url(bytes)), bytes)
        bytes = bytes .. string.char(byte)
      end
      raises("byte 3", base64.decode, "Zm*v")
      raises("byte 5", base64.decode, "Zg==Zg==")
      raises("byte 5", base64.decode, "Zm9v=")
      raises("cut short", base64.decode, "Zm9vY")
    ]]
  end)

  it("take URLs apart and build queries", function()
    in_script([[
      local url = neap.url
      same(url.encode "a b/é+~\0", "a%20b%2F%C3%A9%2B~%00")
      same(url.decode "a%20b%2f+100%%4", "a b/+100%%4")
      same(url.parse "HTTPS://me:p@ss@Example.COM:8443/a%20b?x=1?#top#", { scheme = "https", user = "me",
        password = "p@ss", host = "example.com", port = 8443, path = "/a%20b", query = "x=1?", fragment = "top#" })
      same(url.parse "http://[::1]:80", { scheme = "http", host = "::1", port = 80, path = "" })
      same(url.parse "/a:b?to=http://c", { path = "/a:b", query = "to=http://c" })
      same(url.parse "mailto:a@b.example", { scheme = "mailto", path = "a@b.example" })
      refuses("port", url.parse, "http://a:65536/")
      refuses("IPv6", url.parse, "http://[::1/")
      refuses("backslash", url.parse, "http://a.example\\@b.example/")
      refuses("control", url.parse, "http://a/\nb")
      same(url.parse_query "?a=1&b=x+y%26&&a=2&c&a=3=4", { a = { "1", "2", "3=4" }, b = "x y&", c = "" })
      same(url.build_query(e), "a=1&a=true&id=12345678901234567890&q%20=x%26y%3D")
      raises("`a` of neap.url.build_query", url.build_query, { a = { b = 1 } })
    ]], '{"q ":"x&y=","a":[1,null,true],"n":null,"e":[],"id":12345678901234567890}')
  end)

  it("make UUIDs", function()
    in_script [[
      local function shape(version) return "^[0-9a-f]{8}-[0-9a-f]{4}-" .. version .. "...-[89ab]...-[0-9a-f]{12}$" end
      local start, last = neap.time.now(), ""
      for _ = 1, 10000 do
        local id = neap.uuid.v7()
        same(neap.regex.test(id, shape(7)) and id > last, true)
        same(neap.regex.test(neap.uuid(), shape(4)), true)
        last = id
      end
      same(tonumber(last:sub(1, 8), 16) * 65536 + tonumber(last:sub(10, 13), 16) >= start, true)
      same(neap.uuid.v5("dns", "www.example.com"), "2ed6657d-e927-568b-95e1-2665a8aea6a2")
      raises("`namespace` of neap.uuid.v5", neap.uuid.v5, "mine", "x")
    ]]
  end)

  it("count, cut and recase UTF-8", function()
    in_script [[
      local utf8, text = neap.utf8, "aé€😀"
      same({ utf8.valid(text), utf8.valid "\237\160\128", utf8.valid "\192\128" }, { true, false, false })
      same(utf8.len(text), 4)
      same(select(2, utf8.len "é\255"), 3)
      same(utf8.sub("\255é\226\130", 2, 3), "é\226")
      local characters = { "a", "é", "€", "😀" }
      for first = -6, 6 do
        for last = -6, 6 do
          local from, to = math.max(first < 0 and first + 5 or first, 1), math.min(last < 0 and last + 5 or last, 4)
          same(utf8.sub(text, first, last), table.concat(characters, "", from, to))
        end
      end
      local codes = {}
      for position, code in utf8.codes(text) do codes[#codes + 1] = { position, code } end
      same(codes, { { 1, 97 }, { 2, 0xe9 }, { 4, 0x20ac }, { 7, 0x1f600 } })
      same(utf8.char(97, 0xe9, 0x20ac, 0x1f600), text)
      same(utf8.upper "straße ﬁn é\255", "STRASSE FIN É\255")
      same(utf8.lower "ΟΔΟΣ ΣΑΣ Σ ÉAİ\255", "οδος σας σ éai\u{307}\255")
      same(utf8.clean "a\255é\195", "a\u{fffd}é\u{fffd}")
      same(utf8.clean("a\255", ""), "a")
      raises("`code` of neap.utf8.char", utf8.char, 0xd800)
      raises("at byte 2", function() for _ in utf8.codes "a\128" do end end)
      raises("`first` of neap.utf8.sub", utf8.sub, text, 1.5)
    ]]
  end)

  it("split at plain separators", function()
    in_script [[
      same(neap.split("a.b..c.", "."), { "a", "b", "", "c", "" })
      same(neap.split("a::b::c", "::", 2), { "a", "b::c" })
      same(neap.split("", ","), { "" })
      same(neap.split(10203, 0), { "1", "2", "3" })
      same(neap.split " a \t b\n", { "a", "b" })
      same(neap.split(" a  b  c", nil, 2), { "a", "b  c" })
      same(neap.json.encode(neap.split " "), "[]")
      raises("`separator` of neap.split", neap.split, "a", "")
      raises("`limit` of neap.split", neap.split, "a", ",", 0)
    ]]
  end)

  it("read and write a CSV row", function()
    in_script([[
      local csv = neap.csv
      same(csv.decode '\u{feff}a,"b,""c""\n",,5" nail\r\n', { "a", 'b,"c"\n', "", '5" nail' })
      same(csv.decode("a;b,c", ";"), { "a", "b,c" })
      same(csv.decode("a\tb", { delimiter = "\t" }), { "a", "b" })
      same(csv.encode(e.row), '"a,b",12345678901234567890,,true,"{""x"":1}",0.1')
      same(csv.encode { "a", nil, 3 }, "a,,3")
      same(csv.encode { "" }, '""')
      same(csv.encode { "=1+1", "-85.98", "@a", -1e-30 }, "'=1+1,-85.98,'@a,-1e-30")
      same(csv.encode({ "=1+1", "a|b" }, { formulas = true, delimiter = "|" }), '=1+1|"a|b"')
      raises("no closing quote", csv.decode, 'a,"b')
      raises("more than one row", csv.decode, 'a,5" nail\nb,c')
      raises('did you mean "delimiter"', csv.decode, "a", { delimeter = ";" })
      raises("`delimiter` of neap.csv.encode", csv.encode, {}, ", ")
      raises('has the key "row"', csv.encode, e)
      raises("`list[2]` of neap.csv.encode", csv.encode, { 1, print })
    ]], '{"row":["a,b",12345678901234567890,null,true,{"x":1},0.1]}')
  end)
end)
