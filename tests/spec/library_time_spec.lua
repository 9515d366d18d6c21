local Workspace = require "tests.support.workspace"
local in_script = require "tests.support.in_script"

describe("neap.time", function()
  it("keeps milliseconds exactly", function()
    local result = Workspace.eval("return neap.time.format(neap.time.parse(e.at))", '{"at":"2023-11-14T22:13:20.007Z"}')
    assert.equal('"2023-11-14T22:13:20.007Z"', result)
    in_script [[
      for ms = 0, 999 do
        for _, second in ipairs { "2023-11-14T22:13:20", "1969-12-31T23:59:59", "0001-01-01T00:00:00" } do
          local text = ("%s.%03dZ"):format(second, ms)
          same(neap.time.format(neap.time.parse(text)), text)
        end
      end
      same(neap.time.format(-1), "1969-12-31T23:59:59.999Z")
      same(neap.time.format(7.9), "1970-01-01T00:00:00.007Z")
      same(neap.time.format(neap.int "253402300799999"), "9999-12-31T23:59:59.999Z")
    ]]
  end)

  it("parses RFC 3339 and its relatives", function()
    in_script [[
      local parse = neap.time.parse
      for _, text in ipairs {
        "2023-11-14T22:13:20Z", "2023-11-14t22:13:20z", "2023-11-14 22:13:20", " 2023-11-14 22:13:20 UTC\r\n",
        "2023-11-14T23:13:20+01:00", "2023-11-14T23:13:20+0100", "2023-11-14 23:13:20 +01", "2023/11/14 22:13:20",
        "2023-11-14T18:43:20.000999999999-03:30", "20231114T221320Z", "2023-11-14T22:13:20,0Z",
      } do same(parse(text), 1700000000000) end
      same(parse "2023-11-14", 1699920000000)
      same(parse "2023-11-14T22:13", 1699999980000)
      same(parse "1985-04-12T23:20:50.52Z", 482196050520)
      same(parse "1937-01-01T12:00:27.87+00:20", -1041337172130)
      same(parse "1990-12-31T15:59:60-08:00", parse "1991-01-01")
      refuses("day 29 is not between 1 and 28", parse, "2100-02-29")
      refuses("month 13", parse, "2023-13-01")
      refuses("hour 24", parse, "2023-01-01T24:00:00Z")
      refuses("second 60", parse, "2023-01-01T10:00:60Z")
      refuses("at byte 21", parse, "2023-11-14T22:13:20Z!")
      refuses("offset", parse, "2023-11-14T22:13:20+25:00")
      refuses("the end", parse, "2023-11-14T22:13:20+01:5")
      refuses('cannot read "1700000000000"', parse, 1700000000000)
      refuses("a year", parse, "")
    ]]
  end)

  it("parses and writes by format", function()
    in_script [[
      local parse, format, at = neap.time.parse, neap.time.format, 1700000000007
      same(parse("14/Nov/2023:15:13:20 -0700", "%d/%b/%Y:%H:%M:%S %z"), at - 7)
      same(parse("TUE, 14 nov 2023 17:13:20 EST", "%a, %d %b %Y %T %z"), at - 7)
      same(parse("Tuesday November 14 2023 10:13:20.007 pm", "%A %B %e %Y %I:%M:%S %p"), at)
      same(parse("11/14/23 22:13:20,007123", "%D %T,%f"), at)
      same(parse("1700000000.007", "%s"), at)
      same(parse("-1.5", "%s"), -1500)
      same(parse("2024-366", "%Y-%j"), parse "2024-12-31")
      same(parse("12:30 AM", "%I:%M %p"), 1800000)
      same(parse(20231114, "%Y%m%d"), 1699920000000)
      refuses("is a Tuesday, not a Monday", parse, "Mon 2023-11-14", "%a %F")
      refuses("2023 has no day 366", parse, "2023-366", "%Y-%j")
      refuses("hour 13 is not AM", parse, "13:00 AM", "%I:%M %p")
      refuses("day 31", parse, "31 Apr 2023", "%d %b %Y")
      same(format(at, "%L %f %N %.3f %2f %s %%"), "007 007000 007000000 .007 00 1700000000 %")
      same(format(0, "%-d|%e|%y|%I %P|%G-W%V"), "1| 1|70|12 am|1970-W01")
      same(format(at, "%c %z %:z %Z", "Asia/Kolkata"), "Wed Nov 15 03:43:20 2023 +0530 +05:30 IST")
    ]]
  end)

  it("gives a syslog date the latest year in which it has come", function()
    in_script [[
      local time, day = neap.time, 86400000
      for _, days_ago in ipairs { -1, 0, 100, 300 } do
        local at = time.floor(time.now() - days_ago * day, "1s")
        same(time.parse(time.format(at, "%b %e %T"), "%b %e %T"), at)
      end
      same(time.parts(time.parse("Feb 29", "%b %d")).day, 29)
    ]]
  end)

  it("knows zones, their gaps and their repeats", function()
    in_script [[
      local parse, format, york = neap.time.parse, neap.time.format, "America/New_York"
      same(format(1700000000007, nil, york), "2023-11-14T17:13:20.007-05:00")
      same(format(0, nil, "-03:30"), "1969-12-31T20:30:00.000-03:30")
      same(format(parse "2500-07-01T12:00:00Z", "%R %Z", york), "08:00 EDT")
      same(parse("2023-11-14T22:13:20Z", nil, york), 1700000000000)
      same(parse("2023-03-12 02:30", nil, york), parse "2023-03-12T03:30-04:00")
      same(parse("2023-11-05 01:30", nil, york), parse "2023-11-05T01:30-04:00")
      same(parse("2023-10-29 02:30 CET", nil, "Europe/Paris"), parse "2023-10-29T02:30+01:00")
      same(parse("2023-01-01 08:00 CST", nil, "Asia/Shanghai"), parse "2023-01-01")
      refuses("offset of IST is unknown", parse, "2023-01-01 08:00 IST")
      for _, name in ipairs {
        "Mars/Olympus", "Europe", "", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC", "Europe/../UTC", "localtime",
        "right/UTC", "UTC\0", "+24:00",
      } do raises("`zone` of neap.time.format", format, 0, nil, name) end
    ]]
  end)

  it("takes times apart and rounds them down", function()
    in_script [[
      local time = neap.time
      local parts = time.parts(1700000000007, "Asia/Tokyo")
      same(parts, { year = 2023, month = 11, day = 15, hour = 7, minute = 13, second = 20, millisecond = 7,
        weekday = 3, yearday = 319, offset = 32400000 })
      same(time.from_parts(parts, "Asia/Tokyo"), 1700000000007)
      same(time.from_parts { year = 1970 }, 0)
      same(time.duration "1.5h", 5400000)
      local function floor(text, unit, zone) return time.format(time.floor(time.parse(text), unit, zone), "%F %R") end
      same(floor("1969-12-31T23:59:59Z", "5m"), "1969-12-31 23:55")
      same(floor("2023-11-19T23:00Z", "week"), "2023-11-13 00:00")
      same(floor("2023-11-14T22:13Z", "quarter"), "2023-10-01 00:00")
      same(floor("2023-12-31T22:13Z", "year", "Asia/Tokyo"), "2023-12-31 15:00")
      same(floor("2023-11-05T18:00Z", "day", "America/New_York"), "2023-11-05 04:00")
      same(floor("2023-11-05T06:30Z", "hour", "America/New_York"), "2023-11-05 06:00")
      same(floor("2023-11-05T18:00Z", "day", "America/Havana"), "2023-11-05 04:00")
      same(floor("2018-11-04T18:00Z", "1d", "America/Sao_Paulo"), "2018-11-04 03:00")
    ]]
  end)

  it("names a wrong argument", function()
    in_script [[
      local time = neap.time
      raises("`text` of neap.time.parse must be text, not nil", time.parse)
      raises("`time` of neap.time.format must be a number", time.format, "2023")
      raises("a finite number", time.format, 0 / 0)
      raises("years 0 to 9999, not 1700000000000000", time.format, neap.int "1700000000000000")
      raises("%Q is not a directive", time.format, 0, "%Y%Q")
      raises("ends inside a directive", time.format, 0, "%Y%")
      raises("no directive", time.format, 0, "Europe/Paris")
      raises("%V can be written but not parsed", time.parse, "x", "%Y%V")
      raises("day 30 is not between 1 and 29", time.from_parts, { year = 2024, month = 2, day = 30 })
      raises("`minute`", time.from_parts, { year = 2024, min = 5 })
      raises("`unit` of neap.time.floor", time.floor, 0, "0s")
      raises("`unit` of neap.time.floor", time.floor, 0)
      raises("neap.time.duration", time.duration, 5)
    ]]
  end)
end)
