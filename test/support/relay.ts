import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { afterTest } from './teardown.ts';

export type Relay = Awaited<ReturnType<typeof startRelay>>;

/** A TCP relay in front of a loopback server, which misbehaves as networks do. It closes after the test. */
export async function startRelay(targetUrl: string) {
  const { protocol, hostname, port } = new URL(targetUrl);
  const links = new Map<Socket, Socket | undefined>();
  let mode: 'forward' | 'stall' | 'refuse' = 'forward';
  let accepted = 0;

  const server = createServer({ noDelay: true }, (client) => {
    accepted++;
    client.on('error', () => client.destroy());
    client.on('close', () => {
      links.get(client)?.destroy();
      links.delete(client);
    });
    links.set(client, undefined);
    if (mode === 'forward') forward(client);
    else if (mode === 'stall') client.resume();
    else client.resetAndDestroy();
  });

  function forward(client: Socket) {
    const upstream = connect({ host: hostname, port: Number(port), noDelay: true });
    upstream.on('error', () => client.resetAndDestroy());
    links.set(client, upstream);
    client.pipe(upstream).pipe(client);
  }

  function reset() {
    for (const client of links.keys()) if (!client.destroyed) client.resetAndDestroy();
  }

  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => {
    server.close();
    for (const client of links.keys()) client.destroy();
  });

  return {
    url: `${protocol}//127.0.0.1:${server.address().port}`,

    /** Connections made so far. */
    get accepted() {
      return accepted;
    },

    /** Connections that their clients still hold. */
    get open() {
      return links.size;
    },

    /** Resets the open connections. New ones are treated as before. */
    reset,

    /** Resets the open connections, and every new one until `resume`. */
    refuse() {
      mode = 'refuse';
      reset();
    },

    /** Swallows all traffic without closing anything, as a NAT does that has forgotten the flow. */
    stall() {
      mode = 'stall';
      for (const [client, upstream] of links) {
        upstream?.unpipe().destroy();
        client.unpipe().resume();
      }
    },

    /** Forwards new connections again. Stalled ones stay dead: the client has to notice. */
    resume() {
      mode = 'forward';
    },
  };
}
