import { type Action, type ActionSet, CloudError, refuse } from '../wire/action.ts';
import { CHANGES, createLoadBalancer, readLoadBalancers, updateLoadBalancer } from './balancers.ts';
import { readPublicIps } from './public-ips.ts';

/** OAPI shares its checks with LBU, and has its own numbers for their refusals. */
const CODES = new Map<string, [code: string, status: number]>([
  ['ValidationError', ['4047', 400]],
  ['InvalidConfigurationRequest', ['4047', 400]],
  ['InvalidScheme', ['4047', 400]],
  ['DuplicateTagKeys', ['4047', 400]],
  ['CertificateNotFound', ['5000', 400]],
  ['ListenerNotFound', ['5000', 400]],
  ['InvalidSecurityGroup', ['5020', 400]],
  ['LoadBalancerNotFound', ['5030', 400]],
  ['SubnetNotFound', ['5057', 400]],
  ['NotImplemented', ['8010', 400]],
  ['DuplicateListener', ['9012', 409]],
  ['DuplicateLoadBalancerName', ['9013', 409]],
  ['InvalidSubnet', ['9045', 409]],
  ['TooManyListeners', ['10013', 400]],
  ['TooManyLoadBalancers', ['10014', 400]],
  ['TooManyTags', ['10041', 400]],
]);

/** Unlike FCU and LBU, OAPI refuses a parameter that it does not know. */
function taking(known: string[], action: Action): Action {
  return (request) => {
    const stranger = request.params.names().find((name) => name !== 'DryRun' && !known.includes(name));
    if (stranger !== undefined) refuse('3001', `The parameter ${stranger} is not known.`);
    if (request.params.boolean('DryRun')) return {};
    try {
      return action(request);
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      const [code, status] = CODES.get(error.code) ?? [error.code, error.status];
      return refuse(code, error.message, status);
    }
  };
}

/** The part of Outscale's own API that does what FCU and LBU cannot. */
export const oapi: ActionSet = {
  version: 'v1',
  actions: {
    CreateLoadBalancer: taking(
      [
        'LoadBalancerName',
        'LoadBalancerType',
        'Listeners',
        'Subnets',
        'SubregionNames',
        'SecurityGroups',
        'PublicIp',
        'Tags',
      ],
      createLoadBalancer,
    ),
    ReadLoadBalancers: taking(['Filters'], readLoadBalancers),
    ReadPublicIps: taking(['Filters', 'ResultsPerPage', 'NextPageToken'], readPublicIps),
    UpdateLoadBalancer: taking(['LoadBalancerName', 'LoadBalancerPort', ...CHANGES], updateLoadBalancer),
  },
};
