import { outscaleBalancing } from './balancing.ts';
import { outscaleCalls } from './calls.ts';
import { outscaleMachines } from './machines.ts';
import { outscaleNodes } from './nodes.ts';
import type { Profile } from './profile.ts';
import { outscaleRights } from './rights.ts';

export const outscale: Profile = {
  name: 'osc',
  title: 'Outscale',
  regions: {
    known: ['eu-west-2', 'cloudgouv-eu-west-1', 'us-east-2', 'us-west-1', 'ap-northeast-1'],
    inZoneName: /^[a-z0-9-]+(?=[a-z]$)/,
    exampleZone: 'eu-west-2a',
    variable: 'OSC_REGION',
  },
  endpoints: {
    services: {
      compute: {
        title: 'FCU',
        signingName: 'ec2',
        publicUrl: 'https://fcu.{region}.outscale.com',
        variables: ['OSC_ENDPOINT_FCU'],
      },
      loadBalancing: {
        title: 'LBU',
        signingName: 'elasticloadbalancing',
        publicUrl: 'https://lbu.{region}.outscale.com',
        variables: ['OSC_ENDPOINT_LBU'],
      },
      oapi: {
        title: 'OAPI',
        signingName: 'api',
        publicUrl: 'https://api.{region}.outscale.com',
        basePath: '/api/v1',
        variables: ['OSC_ENDPOINT_API'],
      },
      // Never called, but overriding it shows that the installation is a private one.
      users: {
        title: 'EIM',
        signingName: 'iam',
        publicUrl: 'https://eim.{region}.outscale.com',
        variables: ['OSC_ENDPOINT_EIM'],
      },
    },
    mixesPublicAndPrivate: false,
    schemeVariable: 'OSC_PROTOCOL',
  },
  credentials: {
    keyVariables: [
      { accessKey: 'OSC_ACCESS_KEY', secretKey: 'OSC_SECRET_KEY' },
      {
        accessKey: 'AWS_ACCESS_KEY_ID',
        secretKey: 'AWS_SECRET_ACCESS_KEY',
        sessionToken: 'AWS_SESSION_TOKEN',
      },
    ],
    hasRoles: false,
  },
  clusterTags: {
    prefix: 'OscK8sClusterID/',
    legacyKey: 'project',
    legacyKeyVariable: 'TAG_NAME_KUBERNETES_CLUSTER',
    legacyMarksMembership: false,
    idVariable: 'OSC_CLUSTER_ID',
    // Cluster API's provider wrote <name>-<uid> before v1 and <uid> since, so an upgraded cluster has both.
    sharedIdPart: /(?<=^|-)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/,
    readsOwnSubnet: true,
  },
  accountFile: {
    pathInHome: '.osc/config.json',
    pathVariable: 'OSC_CONFIG_FILE',
    nameVariable: 'OSC_PROFILE',
    fields: {
      OSC_ACCESS_KEY: 'access_key',
      OSC_SECRET_KEY: 'secret_key',
      OSC_REGION: 'region',
      OSC_PROTOCOL: 'protocol',
      OSC_ENDPOINT_API: 'endpoints.api',
      OSC_ENDPOINT_FCU: 'endpoints.fcu',
      OSC_ENDPOINT_LBU: 'endpoints.lbu',
      OSC_ENDPOINT_EIM: 'endpoints.eim',
    },
  },
  nodes: outscaleNodes,
  machines: outscaleMachines,
  balancing: outscaleBalancing,
  calls: outscaleCalls,
  rights: outscaleRights,
};
