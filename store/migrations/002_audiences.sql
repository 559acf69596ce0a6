-- Every run stores its audience. A conversation's audience is that of its latest run.
ALTER TABLE runs ADD COLUMN audience TEXT NOT NULL DEFAULT 'owner';

-- Maps each directory under artifacts/attachments to the first run whose request named it.
CREATE TABLE attachments (
  directory TEXT PRIMARY KEY,
  run       INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX attachments_by_run ON attachments (run);
CREATE TRIGGER attachments_deleted_with_run AFTER DELETE ON runs BEGIN
  DELETE FROM attachments WHERE run = old.key;
END;

-- The rest derives both from the recorded requests. A request that is not valid JSON counts as empty.
CREATE TABLE migrated_requests AS
SELECT key, conversation, channel,
  data ->> '$.request.from.id' AS person,
  coalesce(data ->> '$.request.group', 0) AS is_group,
  data ->> '$.request.parent.runId' AS parent,
  iif(data ->> '$.request.deliverTo.failures.only', NULL, data ->> '$.request.deliverTo.conversationId') AS destination,
  iif(instr(data ->> '$.request.background', '/attachments/'), data ->> '$.request.background', NULL) AS background
FROM (
  SELECT key, conversation, channel,
    (SELECT iif(json_valid(data), data, '{}') FROM events WHERE run = runs.key ORDER BY seq LIMIT 1) AS data
  FROM runs
);
CREATE INDEX migrated_requests_by_key ON migrated_requests (key);

CREATE TABLE migrated_audiences (conversation TEXT PRIMARY KEY, audience TEXT NOT NULL);
INSERT INTO migrated_audiences
WITH summaries AS (
  SELECT conversation, min(key) AS first_key, max(is_group) AS is_group, max(person) AS person,
    count(DISTINCT person) AS person_count,
    -- A cron conversation has the audience of its destination only if every run was posted there.
    iif(count(*) = count(iif(channel = 'cron', destination, NULL)) AND min(destination) = max(destination),
      min(destination), conversation) AS address
  FROM migrated_requests GROUP BY conversation
), chats AS (
  -- As event.GetChatID.
  SELECT *, CASE
    WHEN address GLOB 'telegram:*:*' THEN substr(address, 1, 8 + instr(substr(address, 10), ':'))
    WHEN address GLOB 'slack:*:*' THEN substr(address, 1, 5 + instr(substr(address, 7), ':'))
    ELSE address END AS chat
  FROM summaries
)
SELECT chats.conversation, CASE
  WHEN chats.is_group OR person_count > 1 THEN 'group:' || chat
  WHEN chats.person IS NOT NULL THEN 'user:' || chats.person
  WHEN chat GLOB 'telegram:[1-9]*' OR chat GLOB 'slack:D*' THEN 'user:' || chat
  WHEN chat GLOB 'telegram:*' OR chat GLOB 'slack:*' THEN 'group:' || chat
  WHEN first_run.channel IN ('webhook', 'openaiApi', 'a2a') THEN 'caller:' || first_run.channel
  ELSE 'owner' END
FROM chats JOIN migrated_requests AS first_run ON first_run.key = first_key;

UPDATE runs SET audience = migrated.audience FROM migrated_audiences AS migrated
WHERE migrated.conversation = runs.conversation AND migrated.audience != 'owner';

UPDATE runs SET audience = parent_run.audience
FROM migrated_requests AS child JOIN runs AS parent_run ON parent_run.id = child.parent
WHERE child.key = runs.key;

-- Unfinished runs resume from the inbox, and their subagents read the parent's first event.
UPDATE inbox SET request = json_set(request, '$.audience', (SELECT audience FROM runs WHERE key = inbox.run))
WHERE request != 'null' AND json_valid(request);
UPDATE events SET data = json_set(data, '$.request.audience', (SELECT audience FROM runs WHERE key = events.run))
WHERE run IN (SELECT run FROM inbox) AND type = 'run.accepted' AND json_valid(data);

INSERT OR IGNORE INTO attachments (directory, run)
WITH RECURSIVE matches (run, rest, is_match) AS (
  SELECT key, background, 0 FROM migrated_requests WHERE background IS NOT NULL
  UNION ALL
  SELECT run, substr(rest, instr(rest, '/attachments/') + 13), 1 FROM matches WHERE instr(rest, '/attachments/')
)
SELECT substr(rest, 1, 16), run FROM matches WHERE is_match AND substr(rest, 17, 1) = '/' ORDER BY run;

DROP TABLE migrated_audiences;
DROP TABLE migrated_requests;
DELETE FROM notes WHERE key GLOB 'memory/exposed/*';
