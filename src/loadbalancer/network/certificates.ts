import { digest } from '../../base/digest.ts';
import { without } from '../../base/lists.ts';
import type { Handle } from '../../cloud/model/network-balancers.ts';
import { PREFIX } from '../adoption/state-codec.ts';
import type { PlanContext } from '../plan/context.ts';
import type { Planning } from '../spec/diagnostics.ts';
import type { Step } from '../steps/steps.ts';

// An NLB's certificates beside the default one. People add them by hand too, so only recorded ones are removed.

const entryFor = (certificate: string): string => PREFIX.certificate + digest(certificate);

/** An entry stays until a read shows that no listener has its certificate. */
export function* recordCertificates({ settings, observed, stored }: PlanContext, balancerArn = ''): Planning {
  const tls = observed.listeners.get(balancerArn)?.filter(({ protocol }) => protocol === 'TLS') ?? [];
  const shown = tls.flatMap(({ moreCertificates = [] }) => moreCertificates).map(entryFor);
  const isUnread = tls.some(({ moreCertificates }) => !moreCertificates);
  for (const certificate of settings.certificate?.slice(1) ?? []) yield { store: entryFor(certificate) };
  for (const entry of stored.entries)
    if (entry.startsWith(PREFIX.certificate) && (isUnread || shown.includes(entry))) yield { store: entry };
}

export function planCertificates(
  { settings, observed, stored }: PlanContext,
  balancer: Handle,
  port: number,
): Step[] {
  const { certificate: wanted = [] } = settings;
  const present =
    observed.listeners.get(balancer.arn)?.find((each) => each.port === port)?.moreCertificates ?? [];
  const hint = `Check ${settings.keyOf('certificate')}.`;
  const step = (verb: 'add' | 'remove', certificate: string): Step => ({
    role: 'extra',
    action: { kind: `${verb}-listener-certificate`, balancer, port, certificate },
    hint,
    settings: ['certificate'],
  });
  return [
    ...without(wanted.slice(1), present).map((each) => step('add', each)),
    ...without(present, wanted).flatMap((each) =>
      stored.entries.has(entryFor(each)) ? step('remove', each) : [],
    ),
  ];
}
