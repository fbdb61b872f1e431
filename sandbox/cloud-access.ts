// The settings that point a controller at a local cloud, and at nothing else.
import type { Cloud } from './cloud/index.ts';

/** What a controller needs in order to connect to a cloud. */
export type CloudAddress = Pick<Cloud, 'dialect' | 'region' | 'credentials'> & {
  endpoints: Omit<Cloud['endpoints'], 'httpProxy'>;
};

type Variables = Record<string, string>;

/** Which of Outscale's APIs a controller is told of. cloud-provider-osc 1.x's chart sets `oapi+lbu`. */
export type OutscaleEndpoints = 'all' | 'oapi+lbu' | 'fcu+lbu';

/** Variables alone, which leaves the cloud config free for other use. */
export function accessByEnvironment(cloud: CloudAddress, outscale: OutscaleEndpoints = 'all'): Variables {
  const { compute, loadBalancing, oapi, sts } = cloud.endpoints;
  const endpoints: Variables =
    cloud.dialect === 'osc'
      ? {
          ...(outscale !== 'oapi+lbu' && { OSC_ENDPOINT_FCU: compute }),
          OSC_ENDPOINT_LBU: loadBalancing,
          ...(outscale !== 'fcu+lbu' && { OSC_ENDPOINT_API: oapi }),
        }
      : {
          AWS_ENDPOINT_URL_EC2: compute,
          AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING: loadBalancing,
          AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2: loadBalancing,
          AWS_ENDPOINT_URL_STS: sts,
        };
  return { ...identity(cloud), ...endpoints };
}

/**
 * Configures endpoints as the Go controllers do: ServiceOverride entries on AWS, and variables on Outscale.
 */
export function accessByConfig(cloud: CloudAddress): { config: string; env: Variables } {
  if (cloud.dialect === 'osc') return { config: '', env: accessByEnvironment(cloud) };
  const { compute, loadBalancing, sts } = cloud.endpoints;
  const overrides = Object.entries({ ec2: compute, elasticloadbalancing: loadBalancing, sts });
  const config = overrides.map(([service, url]) => serviceOverride(service, cloud.region, url)).join('\n');
  return { config, env: identity(cloud) };
}

function identity({ dialect, endpoints, credentials }: CloudAddress): Variables {
  const { accessKeyId, secretAccessKey } = credentials;
  const keys: Variables =
    dialect === 'osc'
      ? { OSC_ACCESS_KEY: accessKeyId, OSC_SECRET_KEY: secretAccessKey }
      : { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey };
  return { ...keys, AWS_EC2_METADATA_SERVICE_ENDPOINT: endpoints.metadata };
}

export function serviceOverride(service: string, region: string, url: string): string {
  return `[ServiceOverride "${service}"]
Service = ${service}
Region = ${region}
URL = ${url}
SigningRegion = ${region}
`;
}
