import { hasCode } from '../../calls/cloud-error.ts';
import type { BackendHealth, BalancerAddresses } from '../../model/resources.ts';
import { fromWireTags, toWireTags } from '../../model/tags.ts';
import { type Call, type Implementation, type Implementations, NO_SUCH_NAME } from '../driver.ts';
import { isInNetwork, nonEmpty, toBackendHealth } from '../wire.ts';
import { toBalancer, toPublicIp, toWireHealthCheck, toWireListener, toWireSpec } from './balancer-wire.ts';
import { dryRun, ignoringAbsence, readAll, readByFilter } from './requests.ts';
import { type LoadBalancer, oapi, type OapiCalls } from './types.ts';

const NO_NAMES = { LoadBalancerNames: [NO_SUCH_NAME] };
const NO_BALANCERS = { Filters: NO_NAMES };

export const BALANCERS: Implementations = {
  'read-balancers': oapi(
    'ReadLoadBalancers',
    async (call, { vpcId }) => ({
      listed: (await balancers(call))
        .map(toBalancer)
        .map((resource) => ({ resource, mayBeOurs: isInNetwork(resource, vpcId) })),
      hasTags: true,
      hasBackendPolicies: false,
    }),
    NO_BALANCERS,
  ),
  'read-balancer-tags': oapi(
    'ReadLoadBalancers',
    async (call, { ids }) => {
      const found = await readByFilter(ids, (LoadBalancerNames) => balancers(call, { LoadBalancerNames }));
      return ids.map((name) =>
        fromWireTags(found.find(({ LoadBalancerName }) => LoadBalancerName === name)?.Tags),
      );
    },
    NO_BALANCERS,
  ),
  'read-balancer-addresses': oapi(
    'ReadLoadBalancers',
    async (call) =>
      (await balancers(call))
        .filter(({ State }) => State !== 'deleting')
        .map(({ LoadBalancerName = '', PublicIp, PrivateIp }): [string, BalancerAddresses] => [
          LoadBalancerName,
          { publicIp: nonEmpty(PublicIp), privateIp: nonEmpty(PrivateIp) },
        ]),
    NO_BALANCERS,
  ),
  'read-backend-health': oapi(
    'ReadVmsHealth',
    async (call, { name }) => {
      const { BackendVmHealth = [] } = await call({ LoadBalancerName: name });
      return BackendVmHealth.map(
        ({ VmId = '', State, StateReason, Description }): [string, BackendHealth] => [
          VmId,
          toBackendHealth(State, Description ?? StateReason),
        ],
      );
    },
    { LoadBalancerName: NO_SUCH_NAME },
  ),
  'read-public-ips': oapi('ReadPublicIps', (call) => readAll(call, 'PublicIps', undefined, toPublicIp), {
    Filters: { PublicIps: ['192.0.2.1'] },
  }),

  'create-balancer': oapi('CreateLoadBalancer', async (call, { spec }) => ({
    dnsName: (await call(toWireSpec(spec))).LoadBalancer?.DnsName,
  })),
  'create-balancer-with-ip': oapi('CreateLoadBalancer', async (call, { spec, address }) => ({
    dnsName: (await call({ ...toWireSpec(spec), PublicIp: address })).LoadBalancer?.DnsName,
  })),
  'delete-balancer': oapi('DeleteLoadBalancer', (call, { name }) =>
    call({ LoadBalancerName: name }).catch(ignoringAbsence),
  ),
  'add-balancer-tags': oapi(
    'CreateLoadBalancerTags',
    (call, { ids, tags }) => call({ LoadBalancerNames: ids, Tags: toWireTags(tags) }),
    dryRun({ ...NO_NAMES, Tags: [{ Key: NO_SUCH_NAME, Value: '' }] }),
  ),
  'remove-balancer-tags': oapi(
    'DeleteLoadBalancerTags',
    (call, { ids, keys }) => call({ LoadBalancerNames: ids, Tags: keys.map((Key) => ({ Key })) }),
    dryRun({ ...NO_NAMES, Tags: [{ Key: NO_SUCH_NAME }] }),
  ),
  'add-listeners': oapi('CreateLoadBalancerListeners', (call, { name, listeners }) =>
    call({ LoadBalancerName: name, Listeners: listeners.map(toWireListener) }),
  ),
  'remove-listeners': oapi('DeleteLoadBalancerListeners', (call, { name, ports }) =>
    call({ LoadBalancerName: name, LoadBalancerPorts: ports }),
  ),
  'set-certificate': update(({ port, certificate }) => ({
    LoadBalancerPort: port,
    ServerCertificateId: certificate,
  })),
  'set-health-check': update(({ healthCheck }) => ({ HealthCheck: toWireHealthCheck(healthCheck) })),
  'set-groups': update(({ groupIds }) => ({ SecurityGroups: groupIds })),
  'set-public-ip': update(({ address = '' }) => ({ PublicIp: address })),

  // These two calls are deprecated, but no published policy allows their successors.
  register: oapi('RegisterVmsInLoadBalancer', (call, { name, instanceIds }) =>
    call({ LoadBalancerName: name, BackendVmIds: instanceIds }),
  ),
  deregister: {
    action: 'DeregisterVmsInLoadBalancer',
    run(send, { name, instanceIds }) {
      const request = { LoadBalancerName: name, BackendVmIds: instanceIds };
      return send(this.action, request).catch((error: unknown) => {
        // An OAPI that no longer has the call answers with a bare 404.
        if (!hasCode(error, 'HTTP404')) throw error;
        return send('UnlinkLoadBalancerBackendMachines', request).catch(() => Promise.reject(error));
      });
    },
  },
};

/** This read has no pages. */
async function balancers(
  call: Call<OapiCalls, 'ReadLoadBalancers'>,
  Filters?: object,
): Promise<LoadBalancer[]> {
  const { LoadBalancers = [] } = await call({ Filters });
  return LoadBalancers.filter(({ State }) => State !== 'deleted');
}

/** The call takes one setting at a time. */
function update<In extends { readonly name: string }>(
  settingOf: (input: In) => object,
): Implementation<In, unknown> {
  return oapi(
    'UpdateLoadBalancer',
    (call, input: In) => call({ LoadBalancerName: input.name, ...settingOf(input) }),
    dryRun({ LoadBalancerName: NO_SUCH_NAME, SecurityGroups: ['sg-00000000'] }),
  );
}
