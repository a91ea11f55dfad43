// The producer: publishes a sign-up and follows it to its end.
import { call } from './postern.js';

const [name] = process.argv.slice(2);
if (!name) {
  console.error('Usage: node sign-up.js NAME');
  process.exit(2);
}

// With this key, a repeated request or a second run finds the same event.
let event = await call('/v1/events?type=user.signed_up', {
  body: { name },
  headers: { 'idempotency-key': `sign-up-${encodeURIComponent(name)}` },
});
console.log(`published: ${event.id}`);

// Each wait ends as soon as the event does. It is short only so as to show progress.
for (let shown = ''; event.state === 'pending'; ) {
  const { state, progress, error } = event.deliveries[0];
  const line = `${state}: ${progress?.done ?? error ?? 'no news yet'}`;
  if (line !== shown) console.log(line);
  shown = line;
  event = await call(`/v1/events/${event.id}?wait=1s`);
}

console.log(`${event.state}: ${JSON.stringify(event.deliveries[0]?.result ?? null)}`);
process.exitCode = event.state === 'completed' ? 0 : 1;
