// The API server refuses a whole patch over one bad label, so each is checked first.

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const DOMAIN = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

export const LABEL_FORM = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export function isLabelKey(key: string): boolean {
  const cut = key.indexOf('/');
  return NAME.test(key.slice(cut + 1)) && (cut < 0 || DOMAIN.test(key.slice(0, cut)));
}

export function isLabelValue(value: string): boolean {
  return value === '' || NAME.test(value);
}

/** Whether the key is in a domain that Kubernetes keeps for itself. */
export function isReservedKey(key: string): boolean {
  return /^([^/]+\.)?(kubernetes|k8s)\.io\//.test(key);
}
