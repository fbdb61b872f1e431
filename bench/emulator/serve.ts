// The emulator's own process. It serves the benchmark's requests over Node's IPC channel.
import { type DialectName, type PolicyName, startCloud } from '../../sandbox/cloud/index.ts';
import { ControlApi } from './control-api.ts';
import type { RpcResponse, RpcRequest } from './emulator.ts';

const [dialect, policy] = process.argv.slice(2) as [DialectName, PolicyName | ''];
const api = new ControlApi(await startCloud({ dialect }), policy || undefined);

process.on('message', ({ requestId, method, args }: RpcRequest) => {
  const response: RpcResponse = { requestId, value: Reflect.apply(api[method].bind(api), undefined, args) };
  process.send?.(response);
});
console.log('listening');
