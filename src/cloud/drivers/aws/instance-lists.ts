// Each classic balancer lists all its instances, so a reply for 200 balancers and 500 Nodes has 200,000
// elements, and the SDK takes most of a second over it. Packed into one member each, they cost next to nothing.

import { groupBy } from '../../../base/lists.ts';

const BETWEEN_MEMBERS = /<\/InstanceId>\s*<\/member>\s*<member>\s*<InstanceId>/g;
const HEALTH_LIST = /<(InstanceStates|TargetHealthDescriptions)>(.*)<\/\1>/s;
const ID_IN_MEMBER = /(?<=<(?:Instance)?Id>)[^<]*/;
const SEPARATOR = ',';

export function packInstanceLists(xml: string): string {
  return xml.replace(BETWEEN_MEMBERS, SEPARATOR);
}

/** The backends of a balancer mostly have the same health. Those that do become one member. */
export function packHealthList(xml: string): string {
  return xml.replace(HEALTH_LIST, (_, name: string, list: string) => {
    const members = groupBy(list.split(/(?=<member>)/), (member) => member.replace(ID_IN_MEMBER, ''));
    const packed = Array.from(members, ([withoutId, alike]) =>
      withoutId.replace(ID_IN_MEMBER, () =>
        alike.map((member) => ID_IN_MEMBER.exec(member)?.[0]).join(SEPARATOR),
      ),
    );
    return `<${name}>${packed.join('')}</${name}>`;
  });
}

/** Members that the packing missed come through as they are. */
export function unpackIds(packed: string | undefined): string[] {
  return packed?.split(SEPARATOR) ?? [];
}
