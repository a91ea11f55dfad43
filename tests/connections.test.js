import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { makeAuthority } from './support/certificates.js';
import { startGateway } from './support/gateway.js';
import { drained, gate, range, startCramped } from './support/lanes.js';
import { receiver, startReceiver } from './support/receiver.js';
import { until } from './support/wait.js';

/** How many of the delivery threads have written anything, as each does to report an outcome. */
function couriersAtWork({ pid }) {
  const read = (thread, file) => readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8');
  return readdirSync(`/proc/${pid}/task`).filter(
    (thread) => read(thread, 'comm') === 'courier\n' && !/^syscw: 0$/m.test(read(thread, 'io')),
  ).length;
}

/** Forty subscriptions to one https host that holds its answers, with four events each. */
async function crowdOneHost(t) {
  const authority = await makeAuthority(t);
  const held = gate();
  const host = await startReceiver(t, held, { tls: await authority.issue('IP:127.0.0.1') });
  const flags = ['--ca-file', authority.file, '--delivery-threads', '1'];
  const gateway = await startGateway(t, { flags });
  // On a slow machine, the handshakes outlast the usual timeout of the first requests.
  const fields = { url: host.url, timeout: '5m', retry: { max_attempts: 1 } };
  await Promise.all(range(40).map(() => gateway.createSubscription(fields)));
  const ids = await gateway.publishMany('order.placed', 4);
  return { gateway, host, held, ids };
}

describe('connections to subscribers', () => {
  test('requests to an https host do not stay behind others that hang', async (t) => {
    const { gateway, host, held, ids } = await crowdOneHost(t);
    await host.received(160);
    held.open();
    for (const id of ids) await gateway.eventIs(id, 'completed');
    assert.equal(host.connections, 160);

    await gateway.eventIs((await gateway.publish('order.placed')).id, 'completed');
    assert.equal(host.connections, 160);
  });

  test('a request that is waiting for a connection outlives a stop', async (t) => {
    const { gateway, host, held, ids } = await crowdOneHost(t);
    await host.received(1);
    const restarted = gateway.restart();
    held.open();
    await restarted;
    for (const id of ids) await gateway.eventIs(id, 'completed');
    assert.equal(host.requests.length, 160);
  });

  test('no more than a quarter of the descriptors are kept open', async (t) => {
    const gateway = await startCramped(t, 200);
    const hosts = [];
    for (const n of range(80)) {
      hosts.push(await gateway.subscribe(receiver.accepts(), { types: [`host.h${n}`] }));
      await gateway.publish(`host.h${n}`);
      await hosts[n].received(1);
    }
    await until(() => hosts.filter((host) => host.openConnections).length <= 50);
    assert.equal(hosts.at(-1).openConnections, 1);
  });

  test('a quiet subscription keeps to one thread, and a busy one uses more', async (t) => {
    const gateway = await startGateway(t, { flags: ['--delivery-threads', '2'] });
    const subscriber = await gateway.subscribe(receiver.accepts(), { signing: 'ed25519' });
    for (const _ of range(10)) {
      await gateway.eventIs((await gateway.publish('order.placed')).id, 'completed');
    }
    assert.equal(couriersAtWork(gateway), 1);

    let published = 10;
    await until(async () => {
      published += (await gateway.publishMany('order.placed', 1000)).length;
      await drained(gateway, subscriber);
      return couriersAtWork(gateway) === 2;
    }, 'the second thread to send');
    assert.equal(subscriber.requests.length, published);
  });
});
