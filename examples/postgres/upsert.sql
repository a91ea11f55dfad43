-- Takes a page of the feed on standard input, and its cursor as :next. Both commit, or neither.
BEGIN;
CREATE TEMPORARY TABLE page (line text) ON COMMIT DROP;

-- JSON never holds these two bytes, so each line is taken as it is.
\copy page FROM pstdin WITH (FORMAT csv, DELIMITER E'\x01', QUOTE E'\x02', ENCODING 'UTF8')

INSERT INTO postern_events
SELECT event.*
FROM page, jsonb_populate_record(NULL::postern_events, postern_envelope(line)) AS event
ON CONFLICT (id) DO UPDATE
SET payload_encoding = excluded.payload_encoding, erased = excluded.erased,
    payload = excluded.payload, unparsed = excluded.unparsed;

UPDATE postern_cursor SET cursor = :'next';
COMMIT;
