import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { type Elb, ELB_COMMANDS } from '../balancing/elb.ts';
import { type ElbV2, ELBV2_COMMANDS } from '../balancing/elbv2.ts';
import { packInstanceLists } from '../balancing/instance-lists.ts';
import { Oapi } from '../balancing/oapi.ts';
import { type Ec2, EC2_COMMANDS } from '../compute/ec2.ts';
import type { Access } from '../startup/access.ts';
import { clientOptions } from '../startup/client-options.ts';
import type { ApiInvoker } from './api-invoker.ts';
import { checkingReplies } from './query-replies.ts';
import { sdkApi } from './sdk-api.ts';

export interface Apis {
  readonly ec2: Ec2;
  readonly elb: Elb;
  readonly elbv2?: ElbV2;
  readonly oapi?: Oapi;
}

export function connectApis(access: Access, invoker: ApiInvoker): Apis {
  const { calls, balancing } = access.profile;
  const requestHandler = access.transport;
  // The caller retries, because it knows which calls may be repeated and paces them.
  const transport = { requestHandler: checkingReplies(requestHandler), maxAttempts: 1 };

  const compute = new EC2Client({ ...clientOptions(access, 'compute'), ...transport });
  const classic = new ElasticLoadBalancingClient({
    ...clientOptions(access, 'loadBalancing'),
    ...transport,
    requestHandler: checkingReplies(requestHandler, packInstanceLists),
  });
  const network = balancing.balancerTypes.includes('NLB')
    ? new ElasticLoadBalancingV2Client({ ...clientOptions(access, 'networkLoadBalancing'), ...transport })
    : undefined;
  return {
    ec2: {
      call: sdkApi(invoker, 'ec2', compute, EC2_COMMANDS),
      pageSize: (most) => (calls.takesPageSize ? most : undefined),
    },
    elb: sdkApi(invoker, 'elasticloadbalancing', classic, ELB_COMMANDS, 'elb'),
    elbv2: network && sdkApi(invoker, 'elasticloadbalancing', network, ELBV2_COMMANDS, 'elbv2'),
    oapi: balancing.hasOapi ? new Oapi(invoker, access, requestHandler) : undefined,
  };
}
