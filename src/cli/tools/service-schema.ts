import * as v from 'valibot';
import { isObject } from '../../cloud/environment/environment.ts';

const NOT_A_PORT = 'must be a number from 1 to 65535';

const text = v.string('must be a string: put it in double quotes');
/** As for the API server, 0 means unset. */
const port = v.pipe(
  v.number(NOT_A_PORT),
  v.integer(NOT_A_PORT),
  v.minValue(0, NOT_A_PORT),
  v.maxValue(65_535, NOT_A_PORT),
  v.transform((number) => number || undefined),
);
/** As for the API server, null and an empty string mean unset. */
const map = v.pipe(
  v.custom<Record<string, unknown>>(isObject, 'must be a map'),
  v.transform((fields): unknown =>
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== '')),
  ),
);
const listOf = <Item extends v.GenericSchema>(item: Item) => v.array(item, 'must be a list');
const optionalFields = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.pipe(map, v.partial(v.object(entries)));

/** The fields that the controller reads. */
const SERVICE = optionalFields({
  metadata: optionalFields({
    name: text,
    namespace: text,
    annotations: v.pipe(map, v.record(v.string(), text)),
  }),
  spec: optionalFields({
    type: text,
    ports: listOf(optionalFields({ name: text, protocol: text, port, nodePort: port })),
    loadBalancerClass: text,
    loadBalancerIP: text,
    loadBalancerSourceRanges: listOf(text),
    externalTrafficPolicy: text,
    healthCheckNodePort: port,
    sessionAffinity: text,
    ipFamilies: listOf(text),
    ipFamilyPolicy: text,
  }),
});

/** Drops unknown fields, and calls `refuse` for the first field of the wrong type. */
export function parseService(
  object: unknown,
  refuse: (cause: string) => never,
): v.InferOutput<typeof SERVICE> {
  const result = v.safeParse(SERVICE, object, { abortEarly: true });
  if (result.success) return result.output;
  const [{ path = [], message }] = result.issues;
  const steps = path.map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return refuse(`${steps.join('').slice(1)} ${message}`);
}
