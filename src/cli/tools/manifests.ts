import { text as readAll } from 'node:stream/consumers';
import { parseAllDocuments } from 'yaml';
import { messageOf, UserError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { isObject } from '../../cloud/environment/environment.ts';
import { type Service, SERVICES } from '../../kube/objects.ts';
import { parseService } from './service-schema.ts';

const MAX_MANIFEST_LENGTH = 16 * 2 ** 20;

/** A Service as its author wrote it, before the API server has filled anything in. */
export interface Manifest {
  readonly service: Service;
  readonly allocatesNodePorts: boolean;
  readonly needsBothFamilies: boolean;
}

/** The Services in these files. Objects of other kinds are skipped. */
export async function readManifests(files: readonly string[], namespace: string): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (const file of files.filter(Boolean)) {
    const text =
      file === '-'
        ? await readAll(process.stdin)
        : await readTextFile(file, 'the manifest', MAX_MANIFEST_LENGTH);
    if (text === undefined) throw new UserError(`The manifest ${file} does not exist. Correct --filename.`);
    manifests.push(...parseManifests(text, file === '-' ? 'standard input' : file, namespace));
  }
  if (manifests.length === 0 && files.some(Boolean))
    throw new UserError(`There is no Service in ${files.filter(Boolean).join(', ')}. Correct --filename.`);
  return manifests;
}

export function parseManifests(text: string, file: string, namespace: string): Manifest[] {
  const refuse = (cause: string): never => {
    throw new UserError(`${file}: ${cause}.`);
  };
  if (text.length > MAX_MANIFEST_LENGTH) refuse('it is over 16 MiB: split it');
  // Kubernetes reads YAML 1.1, in which an unquoted yes is no string.
  const objects = parseAllDocuments(text, { version: '1.1', logLevel: 'error' }).flatMap(
    (document): unknown => {
      // The parser's message quotes the text, and the file may hold Secrets too.
      const [error] = document.errors;
      if (error) refuse(`line ${error.linePos?.[0].line ?? 1} is not valid YAML (${error.code}): correct it`);
      try {
        const object: unknown = document.toJS();
        return isObject(object) && Array.isArray(object.items) ? object.items : object;
      } catch (failure) {
        return refuse(
          `its aliases cannot be expanded (${messageOf(failure).replace(/:.*/s, '')}): write them out`,
        );
      }
    },
  );

  return objects.flatMap((object) => {
    if (!isObject(object) || object.kind !== 'Service' || object.apiVersion !== 'v1') return [];
    const { metadata = {}, spec = {} } = parseService(object, refuse);
    const { name = refuse('a Service has no metadata.name: give it one') } = metadata;
    const ports = (spec.ports ?? []).map((port) =>
      port.port
        ? { protocol: 'TCP', ...port }
        : refuse(`a port of the Service ${name} has no number: give it one`),
    );
    const serverFields = { uid: '', resourceVersion: '', creationTimestamp: new Date().toISOString() };
    return {
      service: SERVICES.trim({
        metadata: { namespace, ...metadata, name, ...serverFields },
        spec: { ...spec, ports },
      }),
      allocatesNodePorts: !isObject(object.spec) || object.spec.allocateLoadBalancerNodePorts !== false,
      needsBothFamilies: spec.ipFamilyPolicy === 'RequireDualStack',
    };
  });
}
