import { setMaxListeners } from 'node:events';
import { Account } from './account.ts';
import { classicBalancing } from './balancing/actions.ts';
import { CallLog } from './calls.ts';
import type { Cloud, CloudOptions, MetadataSettings } from './cloud.ts';
import { compute } from './compute/actions.ts';
import { Faults } from './faults.ts';
import { Keys } from './keys.ts';
import { Lag } from './lag.ts';
import { metadataServer } from './metadata.ts';
import { networkBalancing } from './network-balancing/actions.ts';
import { oapi } from './oapi/actions.ts';
import { seeding } from './seeding.ts';
import { sts } from './sts.ts';
import { startDataPath } from './traffic/data-path.ts';
import { httpProxyServer } from './traffic/http-proxy.ts';
import { Gateway } from './wire/gateway.ts';
import { Loopback } from './wire/loopback.ts';
import { ec2Protocol, oapiProtocol, queryProtocol } from './wire/protocols.ts';

export async function startCloud(options: CloudOptions): Promise<Cloud> {
  const account = new Account(options);
  const isAws = options.dialect === 'aws';
  const keys = new Keys();
  const faults = new Faults(account);
  const lag = new Lag(account.state);
  const log = new CallLog();
  const metadata: MetadataSettings = { mode: isAws ? 'v2-required' : 'v1-only' };
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  const gateway = new Gateway({ account, keys, faults, lag, log, closing: closing.signal });
  const loopback = new Loopback();
  const dataPath = await startDataPath(account, loopback);
  const balancing = isAws ? [classicBalancing, networkBalancing] : [classicBalancing];
  const endpoints = {
    compute: await loopback.serve(gateway.server('compute', ec2Protocol, [compute])),
    loadBalancing: await loopback.serve(gateway.server('loadBalancing', queryProtocol, balancing)),
    oapi: `${await loopback.serve(gateway.server('oapi', oapiProtocol, isAws ? [] : [oapi]))}/api/v1`,
    sts: await loopback.serve(gateway.server('sts', queryProtocol, isAws ? [sts] : [])),
    metadata: await loopback.serve(metadataServer(account, metadata, keys, log)),
    httpProxy: await loopback.serve(httpProxyServer(dataPath)),
  };

  return {
    dialect: options.dialect,
    region: account.region,
    accountId: account.id,
    credentials: keys.add(options.credentials),
    endpoints,
    state: account.state,
    behaviour: account.behaviour,
    quotas: account.quotas,
    metadata,
    keys,
    faults,
    lag,
    get policy() {
      return account.policy;
    },
    set policy(policy) {
      account.policy = policy;
    },
    calls: log.calls,
    writes: () => log.calls.filter((call) => call.write),
    denials: () => log.calls.filter((call) => call.denied),
    onCall: (listener) => log.listen(listener),
    ...seeding(account),
    ...dataPath,
    close: async () => {
      closing.abort();
      lag.ms = 0;
      await loopback.close();
      const [failure] = log.failures.splice(0);
      if (failure !== undefined) throw failure as Error;
    },
  };
}
