-- Run before table.sql, this hides its sink, so that the changes can be checked.
CREATE TEMPORARY TABLE totals (`key` STRING, `value` BIGINT)
WITH ('connector' = 'filesystem', 'format' = 'debezium-json', 'path' = 'changes');
