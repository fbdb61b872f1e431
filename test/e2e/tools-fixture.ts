// What the tests of plan, doctor and orphans share.
import assert from 'node:assert/strict';
import { launchController, type LaunchOptions, type World } from '../support/world.ts';
import { rule, tokenWith } from './kube-accounts.ts';

/** An escape that clears the screen, a C1 control, a line break and a reversal of the text's direction. */
export const NASTY = '\u001b[2J\u009b31m\n\u202e';

/** Runs a command to its end, with the flags that the controller gets in this world. */
export async function tool(world: World, command: string, args: string[] = [], options: LaunchOptions = {}) {
  const { kubeconfig } = world.controlPlane;
  const result = await launchController(world.cloud, { kubeconfig, ...options, command, args }).result();
  assert.doesNotMatch(result.output.replaceAll('\n', ''), options.env?.FORCE_COLOR ? /\u202e/ : /\p{C}/u);
  assert.ok(!result.output.includes(world.cloud.credentials.secretAccessKey), 'the secret key was printed');
  return result;
}

export async function toolJson(...[world, command, args = [], options]: Parameters<typeof tool>) {
  const result = await tool(world, command, [...args, '--output=json'], options);
  return { ...result, ...JSON.parse(result.stdout) };
}

/** An identity that can list Nodes and Services, and neither get nor write anything. */
export async function readerKubeconfig(world: World) {
  return world.kubeconfig({ token: await tokenWith(world, rule('list', 'nodes services')) });
}
