CREATE TABLE logs (
    ts BIGINT, trace_id BIGINT, host STRING, `user` STRING, ip STRING, `method` STRING, path STRING,
    status INT, `bytes` INT, `seconds` DOUBLE, agent STRING, tags ARRAY<STRING>, referrer STRING,
    `error` ROW<kind STRING, detail STRING>
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = $INPUT);

CREATE TABLE errors WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = 'errors')
AS SELECT * FROM logs WHERE status >= 500;
