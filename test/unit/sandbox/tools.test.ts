import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create } from 'tar';
import { findBinaries } from '../../../sandbox/control-plane/binaries.ts';
import { envtestArchive } from '../../../sandbox/control-plane/envtest.ts';
import { installArchive } from '../../../sandbox/tools/archive.ts';
import { addToCache, cacheDirectory, findCached } from '../../../sandbox/tools/cache.ts';
import { NOWHERE } from '../../support/environment.ts';
import { eventually } from '../../support/eventually.ts';
import { scratchDirectory, scratchFile } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';

const PROGRAMS = ['kube-apiserver', 'etcd', 'kubectl'];

function directoryWith(programs, directory = scratchDirectory()) {
  mkdirSync(directory, { recursive: true });
  for (const program of programs) writeFileSync(join(directory, program), '', { mode: 0o755 });
  return directory;
}

/** A directory with an installer in it, which runs a script with `$bin` set. */
function installer(name, script) {
  const preamble = '#!/bin/sh\nPATH=/usr/bin:/bin; bin="$4/bin"; mkdir -p "$bin"; echo "$@" > "$bin/args"';
  return dirname(scratchFile(name, `${preamble}\n${script}\n`, 0o755));
}
const INSTALL_ALL = `for name in ${PROGRAMS.join(' ')}; do install -m 755 /dev/null "$bin/$name"; done`;

function machine(env = {}) {
  const progress = [];
  const cache = scratchDirectory();
  return {
    cache,
    progress,
    env: { OUTRIGGER_CACHE_DIR: cache, OUTRIGGER_ENVTEST_MIRROR: NOWHERE, ...env },
    onProgress: (status) => progress.push(status),
  };
}

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

function assertEmpty(cache) {
  assert.deepEqual(readdirSync(cache, { recursive: true }), ['installs']);
}

describe('finding the control plane', () => {
  it('prefers KUBEBUILDER_ASSETS, then the cache, then PATH', async () => {
    const [assets, path] = [directoryWith(PROGRAMS), directoryWith(PROGRAMS)];
    const here = machine({ KUBEBUILDER_ASSETS: assets, PATH: `${installer('conda', 'exit 1')}:${path}` });
    const cached = directoryWith(PROGRAMS, join(here.cache, envtestArchive({}).name));
    const source = async () => dirname((await findBinaries(here)).etcd);

    assert.equal(await source(), assets);
    delete here.env.KUBEBUILDER_ASSETS;
    assert.equal(await source(), cached);
    rmSync(cached, { recursive: true });
    assert.equal(await source(), path);
    assert.deepEqual(here.progress, []);
  });

  it('fails if KUBEBUILDER_ASSETS is wrong', async () => {
    const here = machine({ KUBEBUILDER_ASSETS: directoryWith(['etcd']), PATH: directoryWith(PROGRAMS) });
    await assert.rejects(findBinaries(here), /KUBEBUILDER_ASSETS=.* does not hold kube-apiserver/);
  });

  for (const name of ['micromamba', 'mamba', 'conda']) {
    it(`installs with ${name}, once, from conda-forge alone`, async () => {
      const here = machine({ PATH: `${directoryWith(['kubectl'])}:${installer(name, INSTALL_ALL)}` });
      const binaries = await findBinaries(here);
      const args = readFileSync(join(dirname(binaries.kubectl), 'args'), 'utf8');
      assert.match(args, /--override-channels --channel conda-forge kubernetes-server=/);
      assert.match(here.progress.splice(0)[0], RegExp(`^installing kubernetes-server=.* with ${name}$`));

      assert.deepEqual(await findBinaries(here), binaries);
      assert.deepEqual(here.progress, []);
    });
  }

  it('shows how much an installer has downloaded, and keeps none of it', async () => {
    const proceed = join(scratchDirectory(), 'proceed');
    const script = `echo '  Total download: 4MB'
      mkdir -p "$CONDA_PKGS_DIRS/linux-64"
      head -c 1300000 /dev/zero > "$CONDA_PKGS_DIRS/linux-64/etcd.conda"
      until [ -e '${proceed}' ]; do sleep 0.05; done
      ${INSTALL_ALL}`;
    const here = machine({ PATH: installer('micromamba', script) });
    const install = findBinaries(here);

    await eventually(() => assert.equal(here.progress.at(-1), 'downloading: 30% of 4 MB'));
    writeFileSync(proceed, '');
    await install;
    assert.ok(!readdirSync(here.cache, { recursive: true }).some((path) => path.endsWith('.conda')));
  });

  it('falls back to the archive when conda fails, and reports both failures', async () => {
    const here = machine({
      PATH: installer('micromamba', `${INSTALL_ALL}; echo disk full; exit 1`),
      OUTRIGGER_ENVTEST_MIRROR: await serve((_request, response) => response.end('something else')),
    });
    await assert.rejects(
      findBinaries(here),
      /disk full.*tar\.gz is not the file we expect.*KUBEBUILDER_ASSETS/s,
    );
    assertEmpty(here.cache);
  });

  it('keeps no install that lacks a program', async () => {
    const here = machine({ PATH: installer('micromamba', `${INSTALL_ALL}; rm "$bin/etcd"`) });
    await assert.rejects(findBinaries(here), /did not install etcd/);
    assertEmpty(here.cache);
  });
});

describe('installing an archive', () => {
  async function published(respond = (response, tarball) => response.end(tarball)) {
    const cwd = scratchDirectory();
    directoryWith(PROGRAMS, join(cwd, 'controller-tools/envtest'));
    const tarball = await buffer(create({ cwd, gzip: true }, ['controller-tools']));
    const mirror = await serve((_request, response) => {
      respond(response.setHeader('content-length', tarball.length), tarball);
    });
    const sha512 = createHash('sha512').update(tarball).digest('hex');
    return { ...envtestArchive({ OUTRIGGER_ENVTEST_MIRROR: mirror }), sha512 };
  }

  it('shows progress, and puts the programs where they are looked for', async () => {
    const here = machine();
    const directory = await installArchive(await published(), here);
    assert.match(here.progress.at(-1), /^downloading envtest-.*: 100% of 1 MB$/);
    assert.equal((await findBinaries(here)).apiServer, join(directory, 'kube-apiserver'));
  });

  const failures = {
    'is refused': [(response, tarball) => response.writeHead(404).end(tarball), /cannot download .*HTTP 404/],
    'breaks off': [
      (response, tarball) => response.write(tarball.subarray(0, 9), () => response.destroy()),
      /cannot download/,
    ],
    'was altered': [(response, tarball) => response.end(Buffer.from(tarball).fill(7, 4, 8)), /SHA-512/],
  };
  for (const [failure, [respond, complaint]] of Object.entries(failures)) {
    it(`keeps nothing of a download that ${failure}`, async () => {
      const here = machine();
      await assert.rejects(installArchive(await published(respond), here), complaint);
      assertEmpty(here.cache);
    });
  }
});

describe('the tool cache', () => {
  it('is under OUTRIGGER_CACHE_DIR, else XDG_CACHE_HOME', () => {
    assert.equal(cacheDirectory({ OUTRIGGER_CACHE_DIR: '/a', XDG_CACHE_HOME: '/b' }), '/a');
    assert.equal(cacheDirectory({ XDG_CACHE_HOME: '/b' }), '/b/outrigger');
  });

  it('hides an install until it is whole, and keeps the first of two to finish', async () => {
    const cache = scratchDirectory();
    const entry = await addToCache(cache, 'tool', async (slow) => {
      directoryWith(['slow'], slow);
      assert.equal(findCached(cache, 'tool'), undefined);
      await addToCache(cache, 'tool', async (quick) => directoryWith(['quick'], quick));
    });
    assert.deepEqual(readdirSync(entry), ['quick']);
    assert.equal(readdirSync(join(cache, 'installs')).length, 1);
  });

  it('recovers when an install has been deleted', async () => {
    const cache = scratchDirectory();
    await addToCache(cache, 'tool', async (directory) => directoryWith(['old'], directory));
    rmSync(join(cache, 'installs'), { recursive: true });
    const entry = await addToCache(cache, 'tool', async (directory) => directoryWith(['new'], directory));
    assert.deepEqual(readdirSync(entry), ['new']);
  });
});
