import { isIPv6 } from 'node:net';
import { KUBEADM_FILE, shellQuoted, USER_DATA_FILE } from './files.ts';

export const BOOTSTRAP_PATH = '/v1/bootstrap';

export interface ScriptInputs {
  /** IPs or host names. */
  readonly addresses: readonly string[];
  readonly port: number;
  readonly pin: string;
  readonly ticket: string;
  readonly timeoutMs: number;
}

/** All the user data that a Verified instance gets. It holds no secret that is of use to anyone else. */
export function bootstrapScript({ addresses, port, pin, ticket, timeoutMs }: ScriptInputs): string {
  const urls = addresses.map(
    (host) => `https://${isIPv6(host) ? `[${host}]` : host}:${port}${BOOTSTRAP_PATH}`,
  );
  return `#!/bin/sh
# Fetches this instance's secrets from Outrigger, and joins the cluster.
set -eu
umask 077
directory=\${OUTRIGGER_DIRECTORY:-/run/outrigger}
mkdir -p "$directory"
chmod 700 "$directory"
cd "$directory"

# Saved first, so that a request whose reply was lost can be repeated.
[ -s .claim ] || od -An -v -N32 -tx1 /dev/urandom | tr -d ' \\n' >.claim
printf '{"ticket":"%s","claim":"%s"}' ${shellQuoted(ticket)} "$(cat .claim)" >.request

fetch() {
  deadline=$(($(date +%s) + ${Math.ceil(timeoutMs / 1000)}))
  while [ "$(date +%s)" -lt "$deadline" ]; do
    for url in ${urls.map(shellQuoted).join(' ')}; do
      status=$(curl --silent --show-error --globoff --noproxy '*' --connect-timeout 3 --max-time 30 \\
        --insecure --pinnedpubkey ${shellQuoted(pin)} --header 'Content-Type: application/json' \\
        --data-binary @.request --output .reply --write-out '%{http_code}' "$url") || continue
      if [ "$status" = 200 ]; then return 0; fi
      if [ "$status" = 403 ]; then
        echo "Outrigger refused this instance. Its log and the Machine's events say why." >&2
        return 1
      fi
    done
    sleep 2
  done
  echo 'Outrigger did not answer in time. Check that its bootstrap port is open to this instance.' >&2
  return 1
}
fetch
tar -xf .reply
rm .reply .request

umask 022
# Through its interpreter, because /run is often mounted noexec.
interpreter=$(sed -n '1s/^#!//p' ${USER_DATA_FILE})
\${interpreter:-sh} ./${USER_DATA_FILE}
if [ -f ${KUBEADM_FILE} ]; then kubeadm join --config "$directory/${KUBEADM_FILE}"; fi
`;
}
