import type { Driver } from '../driver.ts';
import { BALANCERS } from './balancers.ts';
import { connectToOapi, OAPI_PREFIX } from './client.ts';
import { COMPUTE } from './compute.ts';

/** Outscale's own API. It has neither a balancer's attributes nor its TLS and PROXY policies. */
export const oapiDriver: Driver = {
  api: 'oapi',
  prefix: OAPI_PREFIX,
  operations: { ...COMPUTE, ...BALANCERS },
  connect: connectToOapi,
};
