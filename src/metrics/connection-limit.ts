import type { Server, Socket } from 'node:net';

/**
 * Past the limit, closes the oldest connection of the address that has the most. Refusing the newest would
 * let anyone who holds connections open lock the kubelet's probes out.
 */
export function limitConnections(server: Server, limit: number): void {
  const byAddress = new Map<string | undefined, Set<Socket>>();
  let count = 0;
  const forget = (address: string | undefined, socket: Socket): void => {
    const sockets = byAddress.get(address);
    if (sockets?.delete(socket)) count--;
    if (sockets?.size === 0) byAddress.delete(address);
  };

  server.on('connection', (socket) => {
    const address = socket.remoteAddress;
    byAddress.set(address, (byAddress.get(address) ?? new Set<Socket>()).add(socket));
    socket.once('close', () => forget(address, socket));
    if (++count <= limit) return;
    const [busiest, [oldest]] = [...byAddress].reduce((most, each) =>
      each[1].size > most[1].size ? each : most,
    );
    if (oldest) forget(busiest, oldest.destroy());
  });
}
