-- Model usage by call time and route. It has the same total as spend, and also outlives runs.
CREATE TABLE model_usage (
  run                INTEGER NOT NULL, -- 0 for the usage of deleted runs, which is summed by quarter hour
  at                 INTEGER NOT NULL,
  channel            TEXT NOT NULL,
  model              TEXT NOT NULL,
  input_tokens       INTEGER NOT NULL,
  cache_read_tokens  INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  output_tokens      INTEGER NOT NULL,
  cost_usd           REAL NOT NULL,
  PRIMARY KEY (run, at, channel, model)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER aggregate_model_usage AFTER DELETE ON runs BEGIN
  INSERT INTO model_usage
    SELECT 0, at / 900000 * 900000, channel, model, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost_usd
    FROM model_usage WHERE run = OLD.key
  ON CONFLICT DO UPDATE SET
    input_tokens = input_tokens + excluded.input_tokens,
    cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
    cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
    output_tokens = output_tokens + excluded.output_tokens,
    cost_usd = cost_usd + excluded.cost_usd;
  DELETE FROM model_usage WHERE run = OLD.key;
END;

INSERT INTO model_usage
  SELECT run, at, channel, coalesce(data ->> 'route', ''),
    coalesce(sum(data ->> '$.usage.inputTokens'), 0),
    coalesce(sum(data ->> '$.usage.cacheReadTokens'), 0),
    coalesce(sum(data ->> '$.usage.cacheWriteTokens'), 0),
    coalesce(sum(data ->> '$.usage.outputTokens'), 0),
    total(data ->> '$.usage.costUsd')
  FROM events JOIN runs ON runs.key = events.run
  WHERE type IN ('model.replied', 'model.consulted', 'model.failed') AND json_valid(data)
  GROUP BY 1, 2, 3, 4;

-- Of the runs that were deleted before this migration, only spend has a record.
INSERT INTO model_usage
  SELECT 0, quarter * 900000, 'unknown', 'unknown', tokens - coalesce(retained_tokens, 0), 0, 0, 0, max(cost_usd - coalesce(retained_cost, 0), 0)
  FROM spend LEFT JOIN (
    SELECT at / 900000 AS quarter, sum(input_tokens + output_tokens) AS retained_tokens, total(cost_usd) AS retained_cost
    FROM model_usage GROUP BY 1
  ) USING (quarter)
  WHERE tokens > coalesce(retained_tokens, 0);
