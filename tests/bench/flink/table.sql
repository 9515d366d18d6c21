CREATE TABLE users (
    id STRING, country STRING, age INT, income BIGINT, deleted BOOLEAN,
    arrival AS PROCTIME()
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = $INPUT);

CREATE TABLE totals (country STRING, income BIGINT) WITH ('connector' = 'blackhole');

-- The planner turns the inner query into its operator that keeps the last row of each key.
INSERT INTO totals
SELECT country, SUM(income)
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY arrival DESC) AS recency FROM users)
WHERE recency = 1 AND deleted IS NOT TRUE AND age >= 18
GROUP BY country;
