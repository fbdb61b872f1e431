// The certificates of a TLS listener beside its default one.
import { knownCertificate } from '../balancing/listeners.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import { listenerAt } from './lookup.ts';
import type { NetworkListener } from './state.ts';

const MOST_PER_BALANCER = 25;

/** Adding one that is listed already succeeds. */
export function addListenerCertificates(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const [balancer, listener] = listenerAt(state, params.required('ListenerArn'));
  const id = knownCertificate(account, requestedCertificate(request, listener));
  const listed = balancer.listeners.flatMap((each) => each.listedCertificateIds ?? []);
  if (new Set([...listed, id]).size > MOST_PER_BALANCER)
    refuse(
      'TooManyCertificates',
      `A load balancer can have at most ${MOST_PER_BALANCER} further certificates.`,
    );
  listener.listedCertificateIds = [...new Set([...(listener.listedCertificateIds ?? []), id])];
  return { Certificates: [{ CertificateArn: id, IsDefault: false }] };
}

export function removeListenerCertificates(request: ApiRequest): Reply {
  const [, listener] = listenerAt(request.state, request.params.required('ListenerArn'));
  const id = requestedCertificate(request, listener);
  const { listedCertificateIds: listed = [] } = listener;
  if (id === listener.certificateId && !listed.includes(id))
    refuse('OperationNotPermitted', 'The default certificate cannot be removed.');
  listener.listedCertificateIds = listed.filter((each) => each !== id);
  return {};
}

/** The default one appears twice if it is in the list too. */
export function describeListenerCertificates({ params, state }: ApiRequest): Reply {
  const [, { certificateId, listedCertificateIds = [] }] = listenerAt(state, params.required('ListenerArn'));
  return {
    Certificates: [
      ...(certificateId ? [{ CertificateArn: certificateId, IsDefault: true }] : []),
      ...listedCertificateIds.map((CertificateArn) => ({ CertificateArn, IsDefault: false })),
    ],
  };
}

function requestedCertificate({ params }: ApiRequest, { protocol }: NetworkListener): string {
  const [certificate, ...others] = params.requiredList('Certificates');
  if (protocol !== 'TLS') params.invalid('Certificates', `cannot be specified for a ${protocol} listener`);
  if (!certificate || others.length > 0) return params.invalid('Certificates', 'must hold one certificate');
  return certificate.required('CertificateArn');
}
