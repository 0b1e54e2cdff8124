-- Token totals over a view `lines(line)` of segment rows. The same text runs in DuckDB and in Spark.
WITH rows AS (
  -- Half a surrogate pair is legal in a log, but not for every JSON parser.
  SELECT replace(line, concat(chr(92), 'ud'), concat(chr(92), 'u0')) AS line
  FROM lines
  WHERE line LIKE '%"usage":{%' AND line LIKE '%,"sum":"________"}'
),
charges AS (
  SELECT
    coalesce(get_json_object(line, '$.data.message.id'), get_json_object(line, '$.data.id'), '') AS id,
    get_json_object(line, '$.time') AS time,
    try_cast(get_json_object(line, '$.data.usage.inputTokens') AS BIGINT) AS input,
    try_cast(get_json_object(line, '$.data.usage.outputTokens') AS BIGINT) AS output,
    try_cast(get_json_object(line, '$.data.usage.cacheReadTokens') AS BIGINT) AS cache_read,
    try_cast(get_json_object(line, '$.data.usage.cacheWriteTokens') AS BIGINT) AS cache_write
  FROM rows
),
-- A response that several sessions hold, as copies do, counts once. Where one has less output, a later event has the rest.
responses AS (
  SELECT input, min(output) AS output, cache_read, cache_write
  FROM charges
  GROUP BY id, input, cache_read, cache_write,
    CASE WHEN id LIKE concat('msg!_', repeat('_', 20), '%') ESCAPE '!' THEN '' ELSE concat(time, ' ', output) END
)
SELECT
  CAST(coalesce(sum(input), 0) AS BIGINT) AS inputTokens,
  CAST(coalesce(sum(output), 0) AS BIGINT) AS outputTokens,
  CAST(coalesce(sum(cache_read), 0) AS BIGINT) AS cacheReadTokens,
  CAST(coalesce(sum(cache_write), 0) AS BIGINT) AS cacheWriteTokens
FROM responses
