-- Declared columns are quicker than json_merge_patch, and `ip` is never read.
COPY (
    SELECT *, if(status >= 500, 'error', 'info') AS level
    FROM read_ndjson(getenv('INPUT'), columns = {
        ts: 'BIGINT', trace_id: 'BIGINT', host: 'VARCHAR', "user": 'VARCHAR', method: 'VARCHAR',
        path: 'VARCHAR', status: 'INTEGER', bytes: 'INTEGER', seconds: 'DOUBLE', agent: 'VARCHAR',
        tags: 'VARCHAR[]', referrer: 'VARCHAR', error: 'STRUCT(kind VARCHAR, detail VARCHAR)'
    })
) TO 'logs.jsonl' (FORMAT json);
