-- Safe to run again.
CREATE TABLE IF NOT EXISTS postern_events (
  id text PRIMARY KEY,
  type text NOT NULL,
  tenant text NOT NULL,
  key text,
  created_at timestamptz NOT NULL,
  content_type text,
  payload_encoding text, -- NULL for JSON; "text" or "base64" for a string that stands for the bytes
  erased boolean,
  payload jsonb,
  unparsed text -- the whole envelope, if jsonb cannot hold its payload
);

CREATE TABLE IF NOT EXISTS postern_cursor (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  cursor text NOT NULL
);
INSERT INTO postern_cursor (cursor) VALUES ('') ON CONFLICT DO NOTHING;

-- jsonb refuses some valid JSON, such as "\u0000". One such payload must not stop the feed, so its
-- envelope is read only up to content_type, which comes before the payload.
CREATE OR REPLACE FUNCTION postern_envelope(line text) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
  RETURN line::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded OR statement_too_complex THEN
  RETURN (split_part(line, ',"content_type":', 1) || '}')::jsonb
    || jsonb_build_object('unparsed', line);
END $$;
