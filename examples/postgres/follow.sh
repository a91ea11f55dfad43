#!/usr/bin/env bash
# Keeps the table postern_events up to date with a gateway's feed, through outages of either.
# It reads POSTERN_URL and POSTERN_TOKEN, and psql's own PGHOST, PGDATABASE and so on.
set -uo pipefail
: "${POSTERN_URL:?}" "${POSTERN_TOKEN:?}"
here=$(dirname "$0")
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT

sql() {
  psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 "$@"
}

copy_page() {
  local cursor status next
  cursor=$(sql --command 'SELECT cursor FROM postern_cursor') || return
  # The token goes in on standard input, where other users cannot see it.
  status=$(curl --silent --show-error --max-time 90 --write-out '%{http_code}' \
    --header @- --header 'Accept: application/x-ndjson' \
    --dump-header "$scratch/head" --output "$scratch/page" \
    "${POSTERN_URL%/}/v1/feed?limit=5000&wait=30s&cursor=$cursor" \
    <<<"Authorization: Bearer $POSTERN_TOKEN") || return

  case $status in
    200) ;;
    408 | 429 | 5??) return 1 ;;
    # A wrong token, or a gap: waiting cures neither.
    *) echo "The feed answered $status: $(cat "$scratch/page")" >&2 && exit 1 ;;
  esac
  next=$(sed -n 's/^postern-next: *\([a-z0-9_]*\).*/\1/Ip' "$scratch/head")
  [ -n "$next" ] && sql --set next="$next" --file "$here/upsert.sql" <"$scratch/page"
}

until sql --file "$here/schema.sql"; do sleep 1; done
while true; do copy_page || sleep 1; done
