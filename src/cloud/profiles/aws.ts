import { awsBalancing } from './balancing.ts';
import { awsCalls } from './calls.ts';
import { awsMachines } from './machines.ts';
import { awsNodes } from './nodes.ts';
import type { Profile } from './profile.ts';
import { awsRights } from './rights.ts';

// A region newer than this list is accepted once instance metadata confirms it.
const REGIONS = `
  af-south-1 ap-east-1 ap-east-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2
  ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 ap-southeast-6
  ap-southeast-7 ca-central-1 ca-west-1 eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2
  eu-west-1 eu-west-2 eu-west-3 il-central-1 me-central-1 me-south-1 me-west-1 mx-central-1 sa-east-1
  sa-west-1 us-east-1 us-east-2 us-west-1 us-west-2 cn-north-1 cn-northwest-1 eusc-de-east-1
  us-iso-east-1 us-iso-west-1 us-isob-east-1 us-isob-west-1 eu-isoe-west-1 us-isof-east-1
  us-isof-south-1 us-gov-east-1 us-gov-west-1
`;

export const aws: Profile = {
  name: 'aws',
  title: 'AWS',
  regions: {
    known: REGIONS.trim().split(/\s+/),
    // Up to the first number, because local and wavelength zones go on: us-west-2-lax-1a.
    inZoneName: /^(?:[a-z]+-)+\d+/,
    exampleZone: 'us-east-1a',
  },
  endpoints: {
    services: {
      compute: { title: 'EC2', signingName: 'ec2', variables: ['AWS_ENDPOINT_URL_EC2', 'AWS_ENDPOINT_URL'] },
      loadBalancing: {
        title: 'ELB',
        signingName: 'elasticloadbalancing',
        variables: ['AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING', 'AWS_ENDPOINT_URL'],
      },
      networkLoadBalancing: {
        title: 'ELBv2',
        signingName: 'elasticloadbalancing',
        variables: ['AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2', 'AWS_ENDPOINT_URL'],
      },
      roles: { title: 'STS', signingName: 'sts', variables: ['AWS_ENDPOINT_URL_STS', 'AWS_ENDPOINT_URL'] },
    },
    mixesPublicAndPrivate: true,
  },
  credentials: {
    keyVariables: [
      {
        accessKey: 'AWS_ACCESS_KEY_ID',
        secretKey: 'AWS_SECRET_ACCESS_KEY',
        sessionToken: 'AWS_SESSION_TOKEN',
      },
      // Older names, which the Go SDK still reads.
      { accessKey: 'AWS_ACCESS_KEY', secretKey: 'AWS_SECRET_KEY', sessionToken: 'AWS_SESSION_TOKEN' },
    ],
    hasRoles: true,
  },
  clusterTags: {
    prefix: 'kubernetes.io/cluster/',
    legacyKey: 'KubernetesCluster',
    legacyMarksMembership: true,
    readsOwnSubnet: false,
  },
  nodes: awsNodes,
  machines: awsMachines,
  balancing: awsBalancing,
  calls: awsCalls,
  rights: awsRights,
};
