-- `ip` is not declared, so the parser skips it.
CREATE TABLE logs (
    ts BIGINT, trace_id BIGINT, host STRING, `user` STRING, `method` STRING, path STRING,
    status INT, `bytes` INT, `seconds` DOUBLE, agent STRING, tags ARRAY<STRING>, referrer STRING,
    `error` ROW<kind STRING, detail STRING>
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = $INPUT);

CREATE TABLE graded WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = 'logs')
AS SELECT *, IF(status >= 500, 'error', 'info') AS level FROM logs;
