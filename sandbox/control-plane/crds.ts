import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { tolerate, type AdminClient } from './admin-client.ts';

const CRDS_PATH = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const POLL_MS = 50;
const MAX_POLLS = 200;

/** Installs the CRDs of node pools from `directory`, unless they are there, and waits until they are served. */
export async function installCrds(kube: AdminClient, directory: string): Promise<void> {
  for (const name of await readdir(directory)) {
    const crd = parse(await readFile(join(directory, name), 'utf8')) as object;
    await kube.request('POST', CRDS_PATH, crd).catch(tolerate(409));
  }
  for (let polls = 0; polls < MAX_POLLS; polls++) {
    if (await Promise.all([kube.list('nodepools'), kube.list('machines')]).catch(tolerate(404))) return;
    await sleep(POLL_MS);
  }
  throw new Error('the API server does not serve the CRDs of node pools');
}
