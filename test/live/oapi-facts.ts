// Probes the OAPI behaviours that no documentation confirms, on a temporary group and balancer.
import assert from 'node:assert/strict';
import { DIALECTS } from '../../sandbox/cloud/dialects.ts';
import type { Account } from './account.ts';
import { type Fact, manyInstanceIds, setProxyPolicy } from './facts.ts';
import { retry } from './retry.ts';

type Answer = Pick<Fact, 'found' | 'code'>;

const { behaviour } = DIALECTS.osc;
const LISTENER = {
  LoadBalancerPort: 80,
  LoadBalancerProtocol: 'TCP',
  BackendPort: 30080,
  BackendProtocol: 'TCP',
};
/** Set aside for documentation, so nobody routes it. */
const UNUSED_RANGE = '192.0.2.0/24';
const DENIAL_CODES = ['4', '5', '7'];

export async function probeOapiFacts(account: Account, signal: AbortSignal, report: (fact: Fact) => void) {
  async function probe(question: string, assumed: string, attempt: () => Promise<string | Answer>) {
    signal.throwIfAborted();
    const answer = await attempt().catch((error) => {
      signal.throwIfAborted();
      return { found: 'unknown', code: error.Code ?? error.message };
    });
    report({
      question: `OAPI: ${question}`,
      assumed,
      ...(typeof answer === 'string' ? { found: answer } : answer),
    });
  }
  await probeReads(account, probe);
  await probeRights(account, probe);
  const groupId = await probeRules(account, probe, signal);
  await probeBalancer(account, probe, signal, groupId);
}

/**
 * The call's error code, or `undefined` if it succeeds. Denials, throttling and server errors are rethrown.
 */
async function refusalOf(call: Promise<unknown>): Promise<string | undefined> {
  try {
    await call;
    return undefined;
  } catch (error) {
    if (error.Code && [400, 409].includes(error.status)) return error.Code;
    throw error;
  }
}

async function acceptance(call: Promise<unknown>): Promise<Answer> {
  const code = await refusalOf(call);
  return { found: code ? 'refused' : 'accepted', code };
}

async function probeReads({ oapi, prefix }: Account, probe) {
  await probe('An empty filter', behaviour.emptyFilter, async () => {
    const read = oapi('ReadSubnets', { Filters: { SubnetIds: [] } });
    const code = await refusalOf(read);
    if (code) return { found: 'refused', code };
    return (await read).Subnets.length > 0 ? 'matchesAll' : 'matchesNone';
  });
  const VmIds = manyInstanceIds();
  await probe(`${VmIds.length} values in a filter`, 'accepted', () =>
    acceptance(oapi('ReadVms', { Filters: { VmIds } })),
  );
  await probe('What a dry run checks', behaviour.dryRunChecks, async () => {
    const code = await refusalOf(
      oapi('DeleteLoadBalancer', { LoadBalancerName: `${prefix}-none`, DryRun: true }),
    );
    return { found: code ? 'arguments' : 'right', code };
  });
}

/** No policy for a controller allows this call, and it names a balancer that does not exist. */
async function probeRights({ oapi, prefix }: Account, probe) {
  const request = { LoadBalancerName: `${prefix}-none`, BackendVmIds: manyInstanceIds().slice(0, 1) };
  const link = (extra = {}) => refusalOf(oapi('LinkLoadBalancerBackendMachines', { ...request, ...extra }));
  const denialOf = (call: Promise<unknown>) =>
    call.then(
      () => undefined,
      (error) => (DENIAL_CODES.includes(error.Code) ? error.Code : Promise.reject(error)),
    );
  const allowed = { found: 'unknown', code: 'the keys allow too much' };
  let denial: string | undefined;
  await probe(
    'The code of a denial',
    behaviour.denialCode,
    async () => (denial = await denialOf(link())) ?? allowed,
  );
  await probe('A dry run that the policy denies', behaviour.deniedDryRun, async () => {
    if (!denial) return allowed;
    return (await denialOf(link({ DryRun: true }))) ? 'denied' : 'accepted';
  });
}

async function probeRules({ oapi, prefix, settings }: Account, probe, signal: AbortSignal): Promise<string> {
  const { SecurityGroup } = await oapi('CreateSecurityGroup', {
    SecurityGroupName: `${prefix}-oapi`,
    Description: 'Outrigger live check',
    NetId: settings.vpcId,
  });
  const { SecurityGroupId } = SecurityGroup;
  const send = (action: string, port: number) =>
    oapi(action, {
      SecurityGroupId,
      Flow: 'Inbound',
      Rules: [{ IpProtocol: 'tcp', FromPortRange: port, ToPortRange: port, IpRanges: [UNUSED_RANGE] }],
    });
  await retry(() => send('CreateSecurityGroupRule', 1), signal);
  await probe(
    'Adding a rule again',
    behaviour.duplicateRule,
    async () => (await refusalOf(send('CreateSecurityGroupRule', 1))) ?? 'ignored',
  );
  await probe(
    'Deleting a rule that is not there',
    behaviour.absentRule,
    async () => (await refusalOf(send('DeleteSecurityGroupRule', 2))) ?? 'ignored',
  );
  await probe('Deleting a route that is not there', behaviour.absentRoute, async () => {
    const { RouteTables } = await oapi('ReadRouteTables', { Filters: { NetIds: [settings.vpcId] } });
    const table = RouteTables.find(({ Routes }) =>
      Routes.every((route) => route.DestinationIpRange !== UNUSED_RANGE),
    );
    assert.ok(table, `every table has a route to ${UNUSED_RANGE}`);
    const request = { RouteTableId: table.RouteTableId, DestinationIpRange: UNUSED_RANGE };
    return (await refusalOf(oapi('DeleteRoute', request))) ?? 'ignored';
  });
  return SecurityGroupId;
}

async function probeBalancer(account: Account, probe, signal: AbortSignal, groupId: string) {
  const { oapi, prefix, settings } = account;
  const LoadBalancerName = `${prefix}-oapi`;
  const call = (action: string, request = {}) => oapi(action, { LoadBalancerName, ...request });
  const read = async () =>
    (await oapi('ReadLoadBalancers', { Filters: { LoadBalancerNames: [LoadBalancerName] } }))
      .LoadBalancers[0];
  const stateOf = async () => (await read())?.State ?? 'deleted';
  const until = (state: string) => retry(async () => assert.equal(await stateOf(), state), signal);
  const update = () => call('UpdateLoadBalancer', { SecurityGroups: [groupId] });
  const addListener = () =>
    call('CreateLoadBalancerListeners', { Listeners: [{ ...LISTENER, LoadBalancerPort: 81 }] });

  /** The balancer may leave the state before we see it. The result is then unknown. */
  const during = (states: string[], attempt: () => Promise<string | Answer>) => async () => {
    const state = await stateOf();
    return states.includes(state) ? attempt() : { found: 'unknown', code: `it was ${state}` };
  };
  const assumedWhile = (state, isRefused = true) =>
    behaviour.busyStates.includes(state) && isRefused ? 'refused' : 'accepted';

  const placement = { LoadBalancerType: 'internal', Subnets: [settings.subnetId], SecurityGroups: [groupId] };
  await call('CreateLoadBalancer', { ...placement, Listeners: [LISTENER] });
  await probe(
    'An update while a balancer starts',
    assumedWhile('starting'),
    during(['provisioning', 'starting'], () => acceptance(update())),
  );
  await until('active');

  await probe('The PROXY policy in PolicyNames', behaviour.proxyPolicyInOapi, async () => {
    await setProxyPolicy(account, LoadBalancerName, LISTENER.BackendPort);
    return (await read()).Listeners[0].PolicyNames?.length > 0 ? 'shown' : 'hidden';
  });

  if (settings.instanceId) {
    await retry(() => call('RegisterVmsInLoadBalancer', { BackendVmIds: [settings.instanceId] }), signal);
    await probe(
      'An update while it reloads',
      assumedWhile('reloading'),
      during(['reloading'], () => acceptance(update())),
    );
    await probe(
      'A new listener while it reloads',
      assumedWhile('reloading', behaviour.busyRefuses === 'writes'),
      during(['reloading'], () => acceptance(addListener())),
    );
    await probe("The words for a backend's health", behaviour.healthyVmState, async () => {
      const [{ State }] = (await call('ReadVmsHealth')).BackendVmHealth;
      if (['UP', 'DOWN'].includes(State)) return 'UP';
      return ['InService', 'OutOfService'].includes(State) ? 'InService' : { found: 'unknown', code: State };
    });
  }

  await until('active');
  await call('DeleteLoadBalancer');
  await probe(
    "A deleting balancer in LBU's listing",
    behaviour.lbuListsDeleting ? 'listed' : 'absent',
    during(['deleting'], async () => {
      const listed = await account.classicBalancers();
      return listed.some((each) => each.LoadBalancerName === LoadBalancerName) ? 'listed' : 'absent';
    }),
  );
  await until('deleted');
}
