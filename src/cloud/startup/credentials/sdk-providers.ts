// Imported only when a role is used: these bring the whole SDK client, which keys and instance roles do not need.
export {
  fromHttp,
  fromIni,
  fromTemporaryCredentials,
  fromTokenFile,
  fromWebToken,
} from '@aws-sdk/credential-providers';
