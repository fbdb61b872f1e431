// What the metadata service tells an instance about itself.
import type { Account } from './account.ts';
import type { DialectName } from './dialects.ts';
import type { Instance } from './state.ts';

type Entries = Record<string, string | undefined>;

const OWN_ENTRIES: Record<DialectName, (account: Account, instance: Instance) => Entries> = {
  aws: ({ id, region, state }, instance) => ({
    'meta-data/placement/region': region,
    'meta-data/placement/availability-zone-id': state.zones.get(instance.zone)?.id,
    'dynamic/instance-identity/document': JSON.stringify({
      accountId: id,
      region,
      availabilityZone: instance.zone,
      instanceId: instance.id,
      instanceType: instance.type,
      privateIp: instance.privateIp,
    }),
  }),
  osc: (_account, { placement, tags }) => ({
    'meta-data/placement/cluster': placement?.cluster,
    'meta-data/placement/server': placement?.server,
    ...under('meta-data/tags', tags),
  }),
};

/** By path below `/latest/`. */
export function metadataDocuments(account: Account, instance: Instance): Map<string, string> {
  const entries: Entries = {
    ...under('meta-data', {
      'instance-id': instance.id,
      'instance-type': instance.type,
      hostname: instance.privateDnsName,
      'local-hostname': instance.privateDnsName,
      'local-ipv4': instance.privateIp,
      'public-hostname': instance.publicDnsName,
      'public-ipv4': instance.publicIp,
      mac: instance.interfaces.find(({ deviceIndex }) => deviceIndex === 0)?.mac,
      'placement/availability-zone': instance.zone,
    }),
    ...OWN_ENTRIES[account.dialect.name](account, instance),
  };
  for (const nic of instance.interfaces) {
    const own = under(`meta-data/network/interfaces/macs/${nic.mac}`, {
      'device-number': String(nic.deviceIndex),
      'interface-id': nic.id,
      'local-ipv4s': nic.ipv4.join('\n'),
      ipv6s: nic.ipv6.length > 0 ? nic.ipv6.join('\n') : undefined,
      'security-group-ids': instance.groupIds.join('\n'),
      'subnet-id': nic.subnetId,
      'vpc-id': instance.vpcId,
    });
    Object.assign(entries, own);
  }
  return new Map(
    Object.entries(entries).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
}

/** A document, or for a folder the names in it, one to a line. */
export function readMetadata(documents: Map<string, string>, path: string): string | undefined {
  const bare = path.replace(/\/$/, '');
  const document = documents.get(bare);
  if (document !== undefined) return document;
  const inside = [...documents.keys()].filter((key) => key.startsWith(`${bare}/`));
  const names = new Set(inside.map((key) => key.slice(bare.length + 1).replace(/\/.*/s, '/')));
  return names.size > 0 ? [...names].join('\n') : undefined;
}

function under(folder: string, entries: Entries): Entries {
  return Object.fromEntries(Object.entries(entries).map(([name, value]) => [`${folder}/${name}`, value]));
}
