import type { CloudInfo } from '../../cloud/cloud.ts';
import { loadCloudConfig, type CloudConfig } from '../../cloud/config/cloud-config.ts';
import { Environment } from '../../cloud/environment/environment.ts';
import { Cluster } from '../../cloud/identity/cluster.ts';
import { PROFILES } from '../../cloud/profile.ts';
import { keyOf } from '../../kube/objects.ts';
import { modeOf } from '../../loadbalancer/spec/mode.ts';
import { lintService } from '../../loadbalancer/tools/preview.ts';
import { balancerOptionsOf } from '../controllers/options.ts';
import { FLAGS, type Flags } from '../flags/flags.ts';
import { noticesOfNoEffect } from '../flags/inert-flags.ts';
import { boolean } from '../flags/types.ts';
import { electionSettings } from '../manager/leadership.ts';
import { counted } from '../output/terminal.ts';
import { admit } from '../tools/admission.ts';
import { controllersThatRun, runs } from '../tools/cluster-view.ts';
import { readManifests, type Manifest } from '../tools/manifests.ts';
import { commandOf, CONTEXT_FLAG, EXIT, MANIFEST_FLAGS, OUTPUT_FLAG, TOOL_GROUP } from '../tools/tool.ts';
import { CheckRunner, CHECKS, noteRemarks, type Notes } from './check-runner.ts';
import { checkOnline } from './online.ts';
import { doctorLines } from './report.ts';
import type { CapabilityRow } from './rights-checks.ts';
import { configSettings, flagSettings, variableSettings } from './settings.ts';

export const DOCTOR_FLAGS = {
  offline: {
    group: TOOL_GROUP,
    type: boolean,
    default: 'false',
    help: 'Check only the flags, the cloud config and the manifests. Calls nothing and needs no credentials.',
  },
  strict: { group: TOOL_GROUP, type: boolean, default: 'false', help: 'Exit with 1 for a warning too.' },
  ...MANIFEST_FLAGS,
  ...CONTEXT_FLAG,
  ...OUTPUT_FLAG,
} as const;

export const doctor = commandOf({
  name: 'doctor',
  help: 'Check the settings, the rights, the network, the Nodes and the Services. Writes nothing.',
  exitCodes: '0 if no check found an error, 1 if one did.',
  flags: DOCTOR_FLAGS,
  async run(tool, own) {
    const { flags } = tool;
    const checks = new CheckRunner(tool);
    const settings = flagSettings(flags);
    const capabilities: CapabilityRow[] = [];
    const controllers = await checks.run('flags', async (notes) => {
      const chosen = await controllersThatRun(tool);
      if (flags['leader-elect']) electionSettings(flags);
      notes.ok(`The controllers are ${chosen.map(({ alias }) => alias).join(', ') || 'none'}.`);
      noticesOfNoEffect(FLAGS, flags.given).forEach(notes.ok);
      return chosen;
    });
    const config = await checks.run('config', async (notes) => {
      const file = flags['cloud-config'];
      const loaded = await loadCloudConfig(file);
      loaded.warnings.forEach(notes.warning);
      notes.ok(file ? `Read ${file}.` : 'There is no cloud config, so every key has its default.');
      settings.push(...configSettings(loaded));
      return loaded.config;
    });
    const manifests = await checks.run('services', () => readManifests(own.filename, own.namespace));

    if (own.offline) {
      if (config && manifests?.length)
        await checks.run('services', (notes) => lint(notes, flags, config, manifests));
    } else if (controllers) {
      const environment = await checks.run('config', () =>
        Environment.load(PROFILES[flags['cloud-provider']], process.env),
      );
      if (environment) settings.push(...variableSettings(environment));
      await checkOnline(
        { tool, checks, controllers, manifests: manifests ?? [], settings, capabilities },
        Boolean(config && environment),
      );
    }

    const online = CHECKS.filter(
      (check) => check !== 'node pools' || runs({ controllers: controllers ?? [] }, 'nodepool'),
    );
    const findings = checks.diagnoses(own.offline ? (manifests?.length ? ['services'] : []) : online);
    const hasFailed = findings.some(({ level }) => level === 'error' || (own.strict && level === 'warning'));
    return {
      exitCode: hasFailed ? EXIT.failed : EXIT.clean,
      lines: doctorLines(settings, capabilities, findings),
      json: { settings, findings, capabilities },
    };
  },
});

function lint(notes: Notes, flags: Flags, config: CloudConfig, manifests: readonly Manifest[]): void {
  const profile = PROFILES[flags['cloud-provider']];
  // Where the cluster is has no bearing on what can be checked without the cloud.
  const cluster = new Cluster(profile.clusterTags, { id: config.clusterId ?? flags['cluster-name'] });
  const cloud: CloudInfo = {
    profile,
    config,
    region: config.region ?? '',
    self: { id: '', name: '' },
    cluster,
  };
  const served = admit(manifests, []).filter(
    ({ service }) => modeOf(service, profile.balancing) === 'ensure',
  );
  const results = served.map(({ service }) => ({
    name: keyOf(service),
    remarks: lintService(cloud, balancerOptionsOf(flags), service),
  }));
  if (noteRemarks(notes, results))
    notes.ok(`Nothing is wrong with ${counted(served.length, 'Service')} of type LoadBalancer.`);
}
