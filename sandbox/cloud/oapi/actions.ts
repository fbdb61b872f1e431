import { Account } from '../account.ts';
import { Lag } from '../lag.ts';
import { type Action, type ActionSet, type ApiRequest, CloudError } from '../wire/action.ts';
import { deregisterVms, readVmsHealth, registerVms } from './backends.ts';
import { readLoadBalancers } from './balancer-listing.ts';
import {
  createLoadBalancer,
  createLoadBalancerListeners,
  deleteLoadBalancer,
  deleteLoadBalancerListeners,
  updateLoadBalancer,
} from './balancers.ts';
import { toOapiError } from './errors.ts';
import { createSecurityGroup, deleteSecurityGroup, readSecurityGroups } from './groups.ts';
import { readImages } from './images.ts';
import { createVms, deleteVms } from './machines.ts';
import { linkPublicIp, readPublicIps } from './public-ips.ts';
import { createRoute, deleteRoute, readRouteTables, updateRoute } from './routes.ts';
import { createSecurityGroupRule, deleteSecurityGroupRule } from './rules.ts';
import * as shapes from './shapes.ts';
import { readSubnets } from './subnets.ts';
import { createLoadBalancerTags, createTags, deleteLoadBalancerTags, deleteTags } from './tags.ts';
import { readVms, updateVm } from './vms.ts';

const { BACKENDS, LISTENERS, PAGED_READ, ROUTE, RULES, STRINGS, TAGS, TARGETED_ROUTE } = shapes;

/** Outscale's own API, over the same state as FCU and LBU. */
export const oapi: ActionSet = {
  version: 'v1',
  actions: {
    CreateLoadBalancer: taking(shapes.NEW_BALANCER, createLoadBalancer),
    CreateLoadBalancerListeners: taking(
      { LoadBalancerName: 'string', Listeners: LISTENERS },
      createLoadBalancerListeners,
    ),
    CreateLoadBalancerTags: taking({ LoadBalancerNames: STRINGS, Tags: TAGS }, createLoadBalancerTags),
    CreateRoute: taking(TARGETED_ROUTE, createRoute),
    CreateSecurityGroup: taking(
      { SecurityGroupName: 'string', Description: 'string', NetId: 'string' },
      createSecurityGroup,
    ),
    CreateSecurityGroupRule: taking(RULES, createSecurityGroupRule),
    CreateTags: taking({ ResourceIds: STRINGS, Tags: TAGS }, createTags),
    CreateVms: taking(shapes.NEW_VMS, createVms),
    DeleteLoadBalancer: taking({ LoadBalancerName: 'string' }, deleteLoadBalancer),
    DeleteLoadBalancerListeners: taking(
      { LoadBalancerName: 'string', LoadBalancerPorts: ['integer'] },
      deleteLoadBalancerListeners,
    ),
    DeleteLoadBalancerTags: taking(
      { LoadBalancerNames: STRINGS, Tags: [{ Key: 'string' }] },
      deleteLoadBalancerTags,
    ),
    DeleteRoute: taking(ROUTE, deleteRoute),
    DeleteSecurityGroup: taking(
      { SecurityGroupId: 'string', SecurityGroupName: 'string' },
      deleteSecurityGroup,
    ),
    DeleteSecurityGroupRule: taking(RULES, deleteSecurityGroupRule),
    DeleteTags: taking({ ResourceIds: STRINGS, Tags: TAGS }, deleteTags),
    DeleteVms: taking({ VmIds: STRINGS }, deleteVms),
    DeregisterVmsInLoadBalancer: taking(BACKENDS, deregisterVms),
    LinkLoadBalancerBackendMachines: taking(BACKENDS, registerVms),
    LinkPublicIp: taking(
      { PublicIpId: 'string', PublicIp: 'string', VmId: 'string', AllowRelink: 'boolean' },
      linkPublicIp,
    ),
    ReadImages: taking(PAGED_READ, readImages),
    ReadLoadBalancers: taking({ Filters: 'filters' }, readLoadBalancers),
    ReadPublicIps: taking(PAGED_READ, readPublicIps),
    ReadRouteTables: taking(PAGED_READ, readRouteTables),
    ReadSecurityGroups: taking(PAGED_READ, readSecurityGroups),
    ReadSubnets: taking(PAGED_READ, readSubnets),
    ReadVms: taking(PAGED_READ, readVms),
    ReadVmsHealth: taking(BACKENDS, readVmsHealth),
    RegisterVmsInLoadBalancer: taking(BACKENDS, registerVms),
    UnlinkLoadBalancerBackendMachines: taking(BACKENDS, deregisterVms),
    UpdateLoadBalancer: taking(shapes.BALANCER_UPDATE, updateLoadBalancer),
    UpdateRoute: taking(TARGETED_ROUTE, updateRoute),
    UpdateVm: taking({ VmId: 'string', IsSourceDestChecked: 'boolean' }, updateVm),
  },
};

function taking(fields: shapes.Fields, action: Action): Action {
  return (request) => {
    try {
      shapes.validateShape(request.document, { ...fields, DryRun: 'boolean' });
      if (!request.params.boolean('DryRun')) return action(request);
      if (request.account.behaviour.dryRunChecks === 'arguments') action(onCopy(request));
      return {};
    } catch (error) {
      throw error instanceof CloudError ? toOapiError(error) : error;
    }
  };
}

/** The same request, on an account that is thrown away afterwards. */
function onCopy(request: ApiRequest): ApiRequest {
  const { dialect, region, behaviour, quotas, state } = request.account;
  const account = new Account({ dialect: dialect.name, region, behaviour, quotas });
  Object.assign(account.state, structuredClone(state));
  return { ...request, account, state: account.state, lag: new Lag(account.state) };
}
