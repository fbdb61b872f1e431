// Each classic balancer lists all its instances, so a reply for 200 balancers and 500 Nodes has 200,000
// elements, and the SDK takes most of a second over it. Packed into one member each, they cost next to nothing.

const BETWEEN_MEMBERS = /<\/InstanceId>\s*<\/member>\s*<member>\s*<InstanceId>/g;
const SEPARATOR = ',';

export function packInstanceLists(xml: string): string {
  return xml.replace(BETWEEN_MEMBERS, SEPARATOR);
}

/** Members that the packing missed come through as they are. */
export function unpackInstanceList(members: readonly { readonly InstanceId?: string }[]): string[] {
  return members.flatMap(({ InstanceId }) => InstanceId?.split(SEPARATOR) ?? []);
}
