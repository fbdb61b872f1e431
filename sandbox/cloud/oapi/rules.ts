import { canonicalCidr } from '../cidr.ts';
import { lookUp } from '../compute/lookup.ts';
import { readTraffic, sourceByName } from '../compute/permissions.ts';
import { addRules, identity } from '../compute/rules.ts';
import type { Group, Rule } from '../state.ts';
import { type ApiRequest, notImplemented, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { describeGroup } from './groups.ts';

const PORT_FIELDS: [string, string] = ['FromPortRange', 'ToPortRange'];

export function createSecurityGroupRule(request: ApiRequest): Reply {
  const { account } = request;
  const { group, rules } = readRequest(request);
  const present = new Set(group.rules.map(identity));
  const added = rules.filter((rule) => !present.has(identity(rule)));
  const code = account.behaviour.duplicateRule;
  if (added.length < rules.length && code !== 'ignored') refuse(code, '');
  addRules(account, group, added);
  return { SecurityGroup: describeGroup(request, group) };
}

/** The protocol and ports must match exactly: no range is cut out of a wider one. */
export function deleteSecurityGroupRule(request: ApiRequest): Reply {
  const { group, rules } = readRequest(request);
  const revoked = new Set(rules.map(identity));
  const present = new Set(group.rules.map(identity));
  const code = request.account.behaviour.absentRule;
  if ([...revoked].some((rule) => !present.has(rule)) && code !== 'ignored') refuse(code, '');
  group.rules = group.rules.filter((rule) => !revoked.has(identity(rule)));
  return { SecurityGroup: describeGroup(request, group) };
}

/** A request has either a list of rules, or the fields of a single one. */
function readRequest(request: ApiRequest): { group: Group; rules: Rule[] } {
  const { params, state } = request;
  const flow = params.choice('Flow', ['Inbound', 'Outbound']) ?? params.missing('Flow');
  if (flow === 'Outbound') notImplemented('In the emulator, an outbound rule');
  const group = lookUp('sg', state.groups, params.required('SecurityGroupId'));
  if (!params.has('Rules')) {
    const source = readRange(params, 'IpRange', params.required('IpRange'));
    return { group, rules: [{ ...readTraffic(params, PORT_FIELDS), source }] };
  }
  if (['IpProtocol', 'IpRange', ...PORT_FIELDS].some((name) => params.has(name))) {
    refuse('3002', 'Rules cannot be given beside the fields of a single rule.');
  }
  return { group, rules: params.requiredList('Rules').flatMap((entry) => readEntry(request, group, entry)) };
}

function readEntry({ state }: ApiRequest, group: Group, entry: Params): Rule[] {
  const traffic = readTraffic(entry, PORT_FIELDS);
  const readMember = (member: Params) => {
    const id = member.text('SecurityGroupId');
    if (id === undefined) {
      return sourceByName(state, group, member.required('SecurityGroupName'), member.text('AccountId'));
    }
    const isKnown = state.groups.has(id) || group.rules.some(({ source }) => source === id);
    return isKnown ? id : refuse('5060', `The source group ${id} does not exist.`);
  };
  const sources = [
    ...entry.texts('IpRanges').map((range) => readRange(entry, 'IpRanges', range)),
    ...entry.list('SecurityGroupsMembers').map(readMember),
  ];
  return sources.length > 0 ? sources.map((source) => ({ ...traffic, source })) : entry.missing('IpRanges');
}

function readRange(entry: Params, name: string, range: string): string {
  return canonicalCidr(range, 'ipv4') ?? entry.invalid(name, 'is not an IPv4 range');
}
