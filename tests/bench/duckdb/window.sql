-- A query over the whole file: no window closes early, and no event is late.
COPY (
    SELECT "user", ts - ts % 60000 AS start, count(*) AS requests, sum(bytes)::BIGINT AS bytes
    FROM read_ndjson(getenv('INPUT'), columns = {ts: 'BIGINT', "user": 'VARCHAR', bytes: 'INTEGER'})
    GROUP BY ALL
) TO 'traffic.jsonl' (FORMAT json);
