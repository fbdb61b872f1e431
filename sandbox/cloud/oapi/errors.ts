// OAPI shares its checks with FCU and LBU, and has its own numbers for their refusals.
import { CloudError } from '../wire/action.ts';

const BAD_VALUE = '4047';

const CODES = new Map(
  Object.entries({
    'Gateway.NotAttached': '1003',
    InvalidParameterCombination: '3002',
    InvalidBlockDeviceMapping: '4011',
    'InvalidUserData.Malformed': BAD_VALUE,
    IdempotentParameterMismatch: '4091',
    InvalidID: '4104',
    'InvalidGroup.NotFound': '5020',
    InvalidSecurityGroup: '5020',
    'InvalidAMIID.NotFound': '5023',
    'InvalidAllocationID.NotFound': '5080',
    ListenerNotFound: '5028',
    LoadBalancerNotFound: '5030',
    'InvalidNetworkInterfaceID.NotFound': '5036',
    'InvalidRouteTableID.NotFound': '5046',
    'InvalidSubnetID.NotFound': '5057',
    SubnetNotFound: '5057',
    'InvalidInstanceID.NotFound': '5063',
    InvalidInstance: '5063',
    'InvalidVpcID.NotFound': '5065',
    CertificateNotFound: '5070',
    'InvalidKeyPair.NotFound': '5071',
    'InvalidAMIID.Unavailable': '6001',
    IncorrectInstanceState: '6003',
    NotImplemented: '8010',
    'InvalidGroup.Duplicate': '9008',
    DuplicateListener: '9012',
    DuplicateLoadBalancerName: '9013',
    'Resource.AlreadyAssociated': '9029',
    CannotDelete: '9051',
    RouteAlreadyExists: '9052',
    'InvalidGroup.InUse': '9085',
    InsufficientInstanceCapacity: '10001',
    InstanceLimitExceeded: '10010',
    TooManyListeners: '10013',
    TooManyLoadBalancers: '10014',
    RulesPerSecurityGroupLimitExceeded: '10017',
    // No source gives the code for a full subnet. This one is "too many private IPs".
    InsufficientFreeAddressesInSubnet: '10021',
    SecurityGroupLimitExceeded: '10038',
    RouteLimitExceeded: '10040',
    TagLimitExceeded: '10041',
    TooManyTags: '10041',
  }),
);

/** The real cloud often gives no details, so here only a malformed request gets any. */
export function toOapiError({ code: given, message }: CloudError): CloudError {
  const fallback = given.endsWith('.Malformed') ? '4104' : BAD_VALUE;
  const code = /^\d+$/.test(given) ? given : (CODES.get(given) ?? fallback);
  return new CloudError(code, /^[347]\d{3}$/.test(code) ? message : '', statusOf(code));
}

/** "Not found" errors have status 400, like any bad request. */
export function statusOf(code: string): number {
  if (code === '10001') return 409;
  if (code === '6') return 503;
  if (code === '24' || code === '25') return 429;
  const byThousands: Record<number, number> = { 0: 401, 1: 424, 2: 500, 6: 409, 9: 409 };
  return byThousands[Math.floor(Number(code) / 1000)] ?? 400;
}
