import type { ProviderName } from '../profiles/profile.ts';

/** Every environment variable that is read, for the reference page. A test holds it equal to the source. */
export const VARIABLES: readonly (readonly [names: readonly string[], help: string])[] = [
  [['OSC_ACCESS_KEY', 'OSC_SECRET_KEY'], 'The access key. Outscale only, like every `OSC_` variable.'],
  [
    ['OSC_CONFIG_FILE', 'OSC_PROFILE'],
    'The profile file and the profile: `~/.osc/config.json` and `default`.',
  ],
  [['OSC_REGION'], 'The region, when the cloud config gives neither `Zone` nor `Region`.'],
  [['OSC_CLUSTER_ID'], 'The cluster ID. It must agree with the cloud config.'],
  [['TAG_NAME_KUBERNETES_CLUSTER'], 'On Outscale, the key of the legacy cluster tag, in place of `project`.'],
  [
    ['OSC_ENDPOINT_FCU', 'OSC_ENDPOINT_LBU', 'OSC_ENDPOINT_API', 'OSC_ENDPOINT_EIM'],
    'Endpoints. A `ServiceOverride` comes first.',
  ],
  [['OSC_PROTOCOL'], 'The scheme of an endpoint that is written without one: `https` by default.'],
  [
    ['OSC_X509_CLIENT_CERT', 'OSC_X509_CLIENT_KEY'],
    'PEM files of a client certificate for every cloud call.',
  ],
  [['OSC_X509_CLIENT_CERT_B64', 'OSC_X509_CLIENT_KEY_B64'], 'The same, as base64 text.'],
  [['OSC_TLS_SKIP_VERIFY'], "`true` or `yes` stops checking the cloud's certificates, with a warning."],
  [['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'], 'The access key, on either cloud.'],
  [['AWS_ACCESS_KEY', 'AWS_SECRET_KEY'], 'Older names for the access key. AWS only.'],
  [
    ['AWS_SHARED_CREDENTIALS_FILE', 'AWS_CONFIG_FILE', 'AWS_PROFILE'],
    'The shared files and the profile: `~/.aws/credentials`, `~/.aws/config` and `default`.',
  ],
  [
    ['AWS_ROLE_ARN', 'AWS_WEB_IDENTITY_TOKEN_FILE', 'AWS_ROLE_SESSION_NAME'],
    'IAM roles for service accounts. AWS only.',
  ],
  [
    [
      'AWS_CONTAINER_CREDENTIALS_FULL_URI',
      'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
      'AWS_CONTAINER_AUTHORIZATION_TOKEN',
      'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE',
    ],
    'EKS Pod Identity and ECS task roles. AWS only.',
  ],
  [
    [
      'AWS_ENDPOINT_URL_EC2',
      'AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING',
      'AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2',
      'AWS_ENDPOINT_URL_STS',
      'AWS_ENDPOINT_URL',
    ],
    'Endpoints; the last stands for all. A `ServiceOverride` comes first. AWS only.',
  ],
  [['AWS_USE_FIPS_ENDPOINT', 'AWS_USE_DUALSTACK_ENDPOINT'], '`true` picks that kind of endpoint. AWS only.'],
  [
    ['AWS_EC2_METADATA_SERVICE_ENDPOINT', 'AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE'],
    'The address of instance metadata on either cloud, or with the mode `IPv6` its IPv6 address.',
  ],
  [
    ['AWS_EC2_METADATA_DISABLED', 'AWS_EC2_METADATA_V1_DISABLED'],
    '`true` forbids asking instance metadata at all, or without a token.',
  ],
  [['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'], 'The proxy for cloud calls. Lower case works too.'],
  [['SSL_CERT_FILE'], "Authorities to trust for cloud calls, in place of the system's bundle."],
  [['NODE_EXTRA_CA_CERTS'], 'More authorities to trust.'],
  [['AWS_CA_BUNDLE'], 'The only authorities to trust for cloud calls, on either cloud.'],
];

interface TlsVariables {
  readonly cert: string;
  readonly key: string;
  readonly skipVerify: string;
  /** The fields of the account file that stand in for them. */
  readonly fields: Readonly<Record<string, string>>;
}

/** Where a cloud's own tools are given a client certificate. */
export const TLS_VARIABLES: Readonly<Partial<Record<ProviderName, TlsVariables>>> = {
  osc: {
    cert: 'OSC_X509_CLIENT_CERT',
    key: 'OSC_X509_CLIENT_KEY',
    skipVerify: 'OSC_TLS_SKIP_VERIFY',
    fields: {
      OSC_X509_CLIENT_CERT: 'x509_client_cert',
      OSC_X509_CLIENT_KEY: 'x509_client_key',
      OSC_X509_CLIENT_CERT_B64: 'x509_client_cert_b64',
      OSC_X509_CLIENT_KEY_B64: 'x509_client_key_b64',
      OSC_TLS_SKIP_VERIFY: 'tls_skip_verify',
    },
  },
};
