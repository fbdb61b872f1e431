import { parse, stringify } from 'yaml';
import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { KubeClient } from '../../kube/client.ts';
import { hasStatus, isNotFound } from '../../kube/errors.ts';
import { keyOf } from '../../kube/objects.ts';
import { objectPath } from '../../kube/resource.ts';
import { createSecret, SECRETS, type SecretName } from '../../kube/secret.ts';
import type { Launch, Machine } from '../api/types.ts';
import { publicKeyHash } from './identity.ts';

const CLUSTER_INFO_PATH = '/api/v1/namespaces/kube-public/configmaps/cluster-info';
const TOKEN_NAMESPACE = 'kube-system';

interface ClusterInfo {
  /** A host and a port. */
  readonly endpoint: string;
  readonly caHashes: readonly string[];
}

interface BootstrapToken {
  readonly id: string;
  readonly secret: string;
}

export async function readClusterInfo(ctx: Context, client: KubeClient): Promise<ClusterInfo> {
  const refuse = (cause: string): never => {
    throw new UserError(
      `The delivery Kubeadm needs the ConfigMap kube-public/cluster-info that kubeadm makes. ${cause}`,
      'ClusterInfoMissing',
    );
  };
  const { data } = await client
    .get<{ data?: { kubeconfig?: string } }>(ctx, CLUSTER_INFO_PATH)
    .catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
      return refuse(
        isNotFound(error)
          ? 'It does not exist: use the delivery Verified.'
          : `Grant ${client.identity} "get" on it.`,
      );
    });
  try {
    const { clusters } = parse(data?.kubeconfig ?? '') as {
      clusters: [{ cluster: Record<'server' | 'certificate-authority-data', string> }];
    };
    const { server, 'certificate-authority-data': authority } = clusters[0].cluster;
    const { hostname, port } = new URL(server);
    // There are two while the authority is being replaced.
    const certificates = String(Buffer.from(authority, 'base64')).split(/(?=-----BEGIN CERTIFICATE-----)/);
    return {
      endpoint: `${hostname}:${port || 443}`,
      caHashes: certificates.map((each) => `sha256:${publicKeyHash(each).toString('hex')}`),
    };
  } catch {
    return refuse('Its kubeconfig lacks a server or a certificate authority: correct it.');
  }
}

export function joinConfiguration(
  machine: Machine,
  launch: Launch,
  { endpoint, caHashes }: ClusterInfo,
  { id, secret }: BootstrapToken,
): string {
  const configuration = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'JoinConfiguration',
    discovery: {
      bootstrapToken: { apiServerEndpoint: endpoint, token: `${id}.${secret}`, caCertHashes: caHashes },
    },
    nodeRegistration: {
      name: launch.instanceID,
      taints: launch.template.taints ?? [],
      kubeletExtraArgs: [
        { name: 'cloud-provider', value: 'external' },
        { name: 'provider-id', value: machine.spec.providerID },
      ],
    },
  };
  // Kubernetes reads YAML 1.1, in which an unquoted yes is no string.
  return stringify(configuration, { version: '1.1' });
}

export function createToken(
  ctx: Context,
  client: KubeClient,
  machine: Machine,
  { id, secret }: BootstrapToken,
  expiresAt: number,
): Promise<void> {
  return createSecret(ctx, client, secretOf(id), {
    type: 'bootstrap.kubernetes.io/token',
    stringData: {
      description: `For the Machine ${keyOf(machine)}`,
      'token-id': id,
      'token-secret': secret,
      expiration: new Date(expiresAt).toISOString().replace(/\.\d+/, ''),
      'usage-bootstrap-signing': 'true',
      'usage-bootstrap-authentication': 'true',
      // kubeadm clusters approve this group's client certificates.
      'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
    },
  });
}

export async function deleteToken(ctx: Context, client: KubeClient, { id }: BootstrapToken): Promise<void> {
  await client.delete(ctx, objectPath(SECRETS, secretOf(id))).catch((error: unknown) => {
    if (!isNotFound(error)) throw error;
  });
}

function secretOf(id: string): SecretName {
  return { namespace: TOKEN_NAMESPACE, name: `bootstrap-token-${id}` };
}
