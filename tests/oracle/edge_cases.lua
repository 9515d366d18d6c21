-- Where neap and Kafka Streams knowingly differ, and nothing is done to hide it: the table "Edge cases" in
-- docs/kafka-streams.md. An event is { side, key, value, time }. The outputs are those of the key "a".
return {
  {
    name = "neap waits out the grace before it calls a delayed event unmatched",
    settings = { topology = "stream-stream join", kind = "left_join", within = 100, grace = 200 },
    events = { { "left", "b", "9", 1000 }, { "left", "a", "1", 800 }, { "right", "a", "2", 850 } },
    kafka_streams = { "<1 -> at 800", "<1 2> at 850" },
    neap = { "<1 2> at 850" },
  },
  {
    name = "neap emits an unmatched event as soon as its time has passed",
    settings = { topology = "stream-stream join", kind = "left_join", within = 100, grace = 0, unaided = true },
    events = {
      { "left", "b", "9", 0 }, { "left", "a", "1", 50 }, { "left", "c", "9", 90 }, { "right", "d", "9", 101 },
      { "left", "a", "2", 170 }, { "right", "a", "3", 175 },
    },
    kafka_streams = { "<2 3> at 175", "<1 -> at 50" },
    neap = { "<1 -> at 50", "<2 3> at 175" },
  },
  {
    name = "neap never subtracts the seed of a stream's reduce from a group",
    settings = { topology = "stream reduce, count" },
    events = { { "left", "b", "1", 0 }, { "left", "c", "2", 10 } },
    kafka_streams = { "1 at 0", "1 at 10" },
    neap = { "1 at 0", "2 at 10" },
  },
  {
    name = "neap finds the earliest partner of an event in its last millisecond of grace",
    settings = { topology = "stream-stream join", kind = "join", within = 100, grace = 50 },
    events = {
      { "left", "a", "1", 0 }, { "left", "a", "2", 1 }, { "left", "b", "9", 250 }, { "right", "a", "3", 100 },
    },
    kafka_streams = { "<2 3> at 100" },
    neap = { "<1 3> at 100", "<2 3> at 100" },
  },
  {
    name = "neap gives one final result for a session that grows in its last open millisecond",
    settings = { topology = "window", gap = 100, grace = 0 },
    events = { { "left", "a", "1", 0 }, { "left", "b", "9", 100 }, { "left", "a", "2", 100 } },
    kafka_streams = { "0..100 1; at 99", "0..200 1;2; at 199" },
    neap = { "0..200 1;2; at 199" },
  },
  {
    name = "neap's time is also moved by an event that a filter drops",
    settings = { topology = "table, window", size = 100, grace = 0 },
    events = { { "left", "a", "1", 10 }, { "left", "b", "3", 500 }, { "left", "a", "2", 20 } },
    kafka_streams = { "0..100 1;2; at 99" },
    neap = { "0..100 1; at 99" },
  },
}
