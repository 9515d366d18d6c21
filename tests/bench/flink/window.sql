CREATE TABLE logs (
    ts BIGINT, `user` STRING, `bytes` BIGINT,
    event_time AS TO_TIMESTAMP_LTZ(ts, 3),
    WATERMARK FOR event_time AS event_time - INTERVAL '2' SECOND
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = $INPUT);

CREATE TABLE traffic WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = 'traffic')
AS SELECT
    `user`,
    CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', window_start) AS BIGINT) * 1000 AS `start`,
    COUNT(*) AS requests,
    SUM(`bytes`) AS `bytes`
FROM TUMBLE(TABLE logs, DESCRIPTOR(event_time), INTERVAL '1' MINUTE)
GROUP BY `user`, window_start, window_end;
