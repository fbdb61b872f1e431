import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    /** The path of a cloud-provider-aws binary to compare with. */
    aws: { type: 'string' },
    /** The same for cloud-provider-osc. */
    osc: { type: 'string' },
    /** The path of the image's version of Node.js. Outrigger then runs under it, with the image's settings. */
    'image-node': { type: 'string' },
    /** Each of these settings of a peer gets a run. */
    workers: { type: 'string', default: 'default,10,64' },
    /** A directory for a CPU profile of each run of Outrigger. */
    profile: { type: 'string' },
    /** Lists the calls of each event by action. */
    calls: { type: 'boolean', default: false },
  },
});

/** npm runs a script in the package's directory, which need not be the user's. */
function fromUser(path: string | undefined): string | undefined {
  return path && resolve(process.env.INIT_CWD ?? '.', path);
}

export const OPTIONS = {
  scenarios: positionals,
  peers: { aws: fromUser(values.aws), osc: fromUser(values.osc) },
  imageNode: fromUser(values['image-node']),
  workers: values.workers.split(','),
  profile: fromUser(values.profile),
  calls: values.calls,
};
