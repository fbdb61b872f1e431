import { type LaunchCodes, launchInstances } from '../machines/launch.ts';
import { terminate } from '../machines/life-cycle.ts';
import { associate, associationId } from '../machines/public-ips.ts';
import type { ApiRequest, Reply } from '../wire/action.ts';
import { describeInstance, instanceState } from './instances.ts';
import { readLaunch } from './launch-request.ts';
import { lookUp } from './lookup.ts';

const CODES: LaunchCodes = {
  unknownType: 'InvalidParameterValue',
  tooLong: 'InvalidParameterValue',
  otherNetwork: 'InvalidParameter',
  repeatedToken: 'IdempotentParameterMismatch',
};

export function runInstances(request: ApiRequest): Reply {
  const instances = launchInstances(request.account, readLaunch(request), CODES);
  return {
    reservationId: instances[0]?.id.replace(/^i/, 'r'),
    ownerId: request.account.id,
    instancesSet: instances.map((instance) => describeInstance(request, instance)),
  };
}

export function terminateInstances(request: ApiRequest): Reply {
  const changes = terminate(request, request.params.requiredTexts('InstanceId'));
  const instancesSet = changes.map(({ id, previous, current }) => ({
    instanceId: id,
    previousState: instanceState(previous),
    currentState: instanceState(current),
  }));
  return { instancesSet };
}

export function associateAddress(request: ApiRequest): Reply {
  const { account, params, state } = request;
  const ip = lookUp('eipalloc', state.publicIps, params.required('AllocationId'));
  const mayTake = params.boolean('AllowReassociation') ?? account.dialect.name === 'aws';
  associate(request, ip, params.required('InstanceId'), mayTake);
  return { return: true, associationId: associationId(ip.id) };
}
