import type { Role } from './keys.ts';
import { type ActionSet, type ApiRequest, refuse, type Reply } from './wire/action.ts';

const USUAL_SESSION_SECONDS = 3600;

export const sts: ActionSet = {
  version: '2011-06-15',
  namespace: 'https://sts.amazonaws.com/doc/2011-06-15/',
  actions: {
    AssumeRole: assumeRole,
    AssumeRoleWithWebIdentity: assumeRoleWithWebIdentity,
    GetCallerIdentity: getCallerIdentity,
  },
  unsigned: ['AssumeRoleWithWebIdentity'],
};

function assumeRole(request: ApiRequest): Reply {
  const sourceArn = request.headers['x-amz-source-arn'];
  return startSession(request, (role) => role.sourceArn === undefined || role.sourceArn === sourceArn);
}

function assumeRoleWithWebIdentity(request: ApiRequest): Reply {
  const token = request.params.required('WebIdentityToken').trim();
  return startSession(request, (role) => role.webIdentityToken === token);
}

function getCallerIdentity({ account, keys, accessKeyId }: ApiRequest): Reply {
  const Arn = keys.roleOf(accessKeyId) ?? `arn:aws:iam::${account.id}:root`;
  return { Account: account.id, Arn, UserId: accessKeyId };
}

function startSession({ keys, params }: ApiRequest, trusts: (role: Role) => boolean): Reply {
  const arn = params.required('RoleArn');
  const name = params.required('RoleSessionName');
  if (!/^[\w+=,.@-]{2,64}$/.test(name))
    params.invalid('RoleSessionName', 'must be 2 to 64 of a-zA-Z0-9_+=,.@-');
  const seconds = params.integer('DurationSeconds', [900, 43_200]) ?? USUAL_SESSION_SECONDS;
  const role = keys.findRole(arn);
  if (!role || !trusts(role)) refuse('AccessDenied', `Not authorized to assume the role ${arn}.`, 403);
  const session = keys.startSession(arn, seconds);
  return {
    Credentials: {
      AccessKeyId: session.accessKeyId,
      SecretAccessKey: session.secretAccessKey,
      SessionToken: session.sessionToken,
      Expiration: new Date(session.expiresAt).toISOString(),
    },
    AssumedRoleUser: {
      Arn: `${arn.replace(':iam:', ':sts:').replace(':role/', ':assumed-role/')}/${name}`,
      AssumedRoleId: `${session.accessKeyId}:${name}`,
    },
  };
}
