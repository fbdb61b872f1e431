import type { Account } from '../account.ts';
import type { Balancer, BalancerAttributes } from '../state.ts';
import { type ApiRequest, notImplemented, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { balancerNamed, listedBalancers, misconfigured, requestedBalancer } from './lookup.ts';

type AccessLog = BalancerAttributes['accessLog'];

/** What an API calls each field of the access log. */
export type AccessLogFields = Record<keyof AccessLog, string>;

const CLASSIC_FIELDS: AccessLogFields = {
  enabled: 'Enabled',
  bucket: 'S3BucketName',
  prefix: 'S3BucketPrefix',
  interval: 'EmitInterval',
};

export function describeLoadBalancerAttributes(request: ApiRequest): Reply {
  const balancer = balancerNamed(listedBalancers(request), request.params.required('LoadBalancerName'));
  return { LoadBalancerAttributes: describeAttributes(request.account, balancer) };
}

/** Whatever the request leaves out stays as it was. */
export function modifyLoadBalancerAttributes(request: ApiRequest): Reply {
  const { account, params } = request;
  const balancer = requestedBalancer(request);
  const old = balancer.attributes;
  const given = params.child('LoadBalancerAttributes') ?? params.missing('LoadBalancerAttributes');
  const draining = given.child('ConnectionDraining');
  const accessLog = given.child('AccessLog');
  balancer.attributes = {
    crossZone: readCrossZone(account, given.child('CrossZoneLoadBalancing')) ?? old.crossZone,
    idleTimeout:
      given.child('ConnectionSettings')?.requiredInteger('IdleTimeout', [1, 4000]) ?? old.idleTimeout,
    draining: {
      enabled: draining ? readSwitch(draining) : old.draining.enabled,
      timeout: draining?.integer('Timeout', [1, 3600]) ?? old.draining.timeout,
    },
    accessLog: accessLog ? readAccessLog(account, accessLog, CLASSIC_FIELDS, old.accessLog) : old.accessLog,
  };
  return { LoadBalancerName: balancer.name, LoadBalancerAttributes: describeAttributes(account, balancer) };
}

export function readAccessLog(
  { state }: Account,
  given: Params,
  fields: AccessLogFields,
  old: AccessLog,
): AccessLog {
  const enabled = readSwitch(given, fields.enabled);
  const bucket = given.text(fields.bucket) ?? old.bucket;
  const prefix = given.text(fields.prefix) ?? old.prefix;
  const interval = given.integer(fields.interval, [5, 60]) ?? old.interval ?? (enabled ? 60 : undefined);
  if (interval !== undefined && interval !== 5 && interval !== 60)
    given.invalid(fields.interval, 'must be 5 or 60');
  if (enabled && !state.buckets.has(bucket ?? given.missing(fields.bucket))) {
    misconfigured(`The bucket '${bucket ?? ''}' does not exist or cannot be written to.`);
  }
  return { enabled, ...(bucket && { bucket }), ...(prefix && { prefix }), ...(interval && { interval }) };
}

export function describeAccessLog(accessLog: AccessLog, fields: AccessLogFields): Reply {
  const names = Object.entries(fields) as [keyof AccessLog, string][];
  return Object.fromEntries(names.map(([field, name]) => [name, accessLog[field]]));
}

function readSwitch(given: Params, name = 'Enabled'): boolean {
  return given.boolean(name) ?? given.missing(name);
}

function readCrossZone({ behaviour }: Account, given: Params | undefined): boolean | undefined {
  if (!given || behaviour.crossZoneAttribute === 'ignored') return undefined;
  return behaviour.crossZoneAttribute === 'kept'
    ? readSwitch(given)
    : notImplemented('CrossZoneLoadBalancing');
}

function describeAttributes({ behaviour }: Account, { attributes }: Balancer): Reply {
  const { crossZone, idleTimeout, draining, accessLog } = attributes;
  return {
    CrossZoneLoadBalancing: behaviour.crossZoneAttribute === 'kept' ? { Enabled: crossZone } : undefined,
    AccessLog: describeAccessLog(accessLog, CLASSIC_FIELDS),
    ConnectionDraining: { Enabled: draining.enabled, Timeout: draining.timeout },
    ConnectionSettings: { IdleTimeout: idleTimeout },
  };
}
