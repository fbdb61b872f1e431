// The emulator's own process. It serves the benchmark's requests over Node's IPC channel.
import { type DialectName, startCloud } from '../../sandbox/cloud/index.ts';
import { ControlApi } from './control-api.ts';
import type { RpcResponse, RpcRequest } from './emulator.ts';

const api = new ControlApi(await startCloud({ dialect: process.argv[2] as DialectName }));

process.on('message', ({ requestId, method, args }: RpcRequest) => {
  const response: RpcResponse = { requestId, value: Reflect.apply(api[method].bind(api), undefined, args) };
  process.send?.(response);
});
console.log('listening');
