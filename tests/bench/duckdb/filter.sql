-- Passing each line on as text is quicker than parsing it into columns.
-- A one-column CSV with no quoting writes that text as it is.
COPY (
    FROM read_ndjson_objects(getenv('INPUT')) WHERE (json->>'status')::INTEGER >= 500
) TO 'errors.jsonl' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER e'\x01');
