import assert from 'node:assert/strict';
import { join } from 'node:path';
import { loadCloudConfig } from '../../../src/cloud/config/cloud-config.ts';
import { scratchDirectory, scratchFile } from '../../support/scratch.ts';
import { refusal } from '../cli/property.ts';

const CLEAN = `[Global]
Zone = eu-west-2a
KubernetesClusterID = café
DisableStrictZoneCheck = true
NodeIPFamilies = ipv6,ipv4
[ServiceOverride "a"]
Service = ec2
Region = eu-west-2
URL = https://a.example
SigningRegion = eu-west-2
`;

async function load(contents: string | Uint8Array) {
  const { config, warnings } = await loadCloudConfig(scratchFile('cloud.conf', contents));
  return { ...config, overrides: config.overrides.map((each) => ({ ...each, origin: '' })), warnings };
}

describe('a cloud config as people save it', () => {
  const utf16 = (text: string) => Buffer.from(text.replaceAll('\n', '\r\n'), 'utf16le');
  for (const [how, contents] of Object.entries({
    'with a byte-order mark': `\uFEFF${CLEAN}`,
    'joined from two files with byte-order marks': CLEAN.replaceAll('[', '\uFEFF['),
    'with CRLF': CLEAN.replaceAll('\n', '\r\n'),
    'with CR': CLEAN.replaceAll('\n', '\r'),
    'as UTF-16': utf16(`\uFEFF${CLEAN}`),
    'as big-endian UTF-16': utf16(`\uFEFF${CLEAN}`).swap16(),
    'as UTF-16 with no byte-order mark': utf16(CLEAN),
    'as Windows-1252': Buffer.from(CLEAN, 'latin1'),
    'as Windows-1252 with curly quotes': Buffer.from(CLEAN.replace(/= (.+)/g, '= \x93$1\x94'), 'latin1'),
    'with a long comment before its only accent': `${'; This is the region of the cluster.\n'.repeat(9000)}${CLEAN}`,
    'with names in upper case': CLEAN.replace(/^\[?\w+/gm, (name) => name.toUpperCase()),
    'indented, with spaces at the ends': CLEAN.replace(/^.+$/gm, ' \t$& '),
    'with no-break spaces': CLEAN.replaceAll(' ', '\u00A0'),
    'with no spaces and no last newline': CLEAN.replaceAll(' = ', '=').trimEnd(),
    'with double quotes and comments': CLEAN.replace(/= (.+)/g, '= "$1"').replaceAll('\n', " ; it's so\n"),
    'with single quotes': CLEAN.replace(/= (.+)/g, '= "$1"').replaceAll('"', "'"),
    'with curly quotes': CLEAN.replace('"a"', '“a”').replace(/= (.+)/g, '= “$1”'),
  })) {
    it(`means the same ${how}`, async () => {
      const loaded = await load(contents);
      assert.deepEqual(loaded, await load(CLEAN));
      assert.deepEqual([loaded.clusterId, loaded.overrides.length, loaded.warnings], ['café', 1, []]);
    });
  }

  it('may be empty, or not given', async () => {
    assert.deepEqual(await loadCloudConfig(scratchFile('cloud.conf', '')), await loadCloudConfig(undefined));
  });

  it('says why it cannot be read', async () => {
    const directory = scratchDirectory();
    await assert.rejects(
      loadCloudConfig(join(directory, 'absent')),
      refusal(/absent does not exist.*--cloud-config/),
    );
    await assert.rejects(loadCloudConfig(directory), refusal(/it is a directory/));
    await assert.rejects(load(Buffer.from([0x1f, 0x8b, 8, 0, 0])), refusal(/it is not text/));
  });
});
