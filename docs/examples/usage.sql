-- Token totals over a view `lines(line)` of segment rows. The same text runs in DuckDB and in Spark.
WITH rows AS (
  -- Half a surrogate pair is legal in a log, but not for every JSON parser.
  SELECT replace(line, concat(chr(92), 'ud'), concat(chr(92), 'u0')) AS line
  FROM lines
  WHERE line LIKE '%"usage":{%' AND line LIKE '%,"sum":"________"}'
),
-- A response that several sessions hold, as copies do, counts once.
responses AS (
  SELECT DISTINCT
    CASE WHEN get_json_object(line, '$.data.message.id') LIKE concat('msg!_', repeat('_', 20), '%') ESCAPE '!'
      THEN NULL ELSE get_json_object(line, '$.time') END AS time,
    get_json_object(line, '$.data.message.id') AS id,
    try_cast(get_json_object(line, '$.data.usage.inputTokens') AS BIGINT) AS input,
    try_cast(get_json_object(line, '$.data.usage.outputTokens') AS BIGINT) AS output,
    try_cast(get_json_object(line, '$.data.usage.cacheReadTokens') AS BIGINT) AS cache_read,
    try_cast(get_json_object(line, '$.data.usage.cacheWriteTokens') AS BIGINT) AS cache_write
  FROM rows
)
SELECT
  CAST(coalesce(sum(input), 0) AS BIGINT) AS inputTokens,
  CAST(coalesce(sum(output), 0) AS BIGINT) AS outputTokens,
  CAST(coalesce(sum(cache_read), 0) AS BIGINT) AS cacheReadTokens,
  CAST(coalesce(sum(cache_write), 0) AS BIGINT) AS cacheWriteTokens
FROM responses
