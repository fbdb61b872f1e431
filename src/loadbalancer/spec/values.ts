import ipaddr from 'ipaddr.js';
import { parseDuration } from '../../base/duration.ts';
import { unique } from '../../base/lists.ts';
import type { Scheme } from '../../cloud/model/resources.ts';

export const MAX_LIST_LENGTH = 1000;

/** One form of annotation value. */
export interface ValueType<T> {
  /** Completes "write …", in errors and in the reference. */
  readonly expects: string;
  /** `text` is `raw` trimmed. The result is undefined for a value of another form. */
  parse(text: string, raw: string): T | undefined;
}

const TRUE_WORD = /^(true|t|yes|y|on|1)$/i;
const FALSE_WORD = /^(false|f|no|n|off|0)$/i;

export const boolean: ValueType<boolean> = {
  expects: 'true or false',
  parse: (text) => (TRUE_WORD.test(text) ? true : FALSE_WORD.test(text) ? false : undefined),
};

export function integer(min: number, max: number): ValueType<number> {
  return {
    expects: `a whole number from ${min} to ${max}`,
    parse: (text) => (/^\+?\d+$/.test(text) && min <= +text && +text <= max ? +text : undefined),
  };
}

const MAX_DURATION_MS = 720 * 3_600_000;

/** In milliseconds. */
export const duration: ValueType<number> = {
  expects: 'a duration such as 10s, 30m or 1h, of at most 720h',
  parse(text) {
    const ms = parseDuration(text);
    return ms !== undefined && ms <= MAX_DURATION_MS ? ms : undefined;
  },
};

export function oneOf<const Word extends string>(...entries: Word[]): ValueType<Word> {
  return {
    expects: entries.length > 1 ? `one of ${entries.join(', ')}` : entries.join(),
    parse: (text) => entries.find((word) => word.toLowerCase() === text.toLowerCase()),
  };
}

export function matching(pattern: RegExp, expects: string): ValueType<string> {
  return { expects, parse: (text) => (pattern.test(text) ? text : undefined) };
}

export function either<A, B>(first: ValueType<A>, second: ValueType<B>): ValueType<A | B> {
  return {
    expects: `${first.expects}, or ${second.expects}`,
    parse: (text, raw) => first.parse(text, raw) ?? second.parse(text, raw),
  };
}

export function text(expects: string): ValueType<string> {
  return matching(/^\P{C}{1,2048}$/u, expects);
}

export function listOf<T>(item: ValueType<T>): ValueType<readonly T[]> {
  return {
    expects: `a comma-separated list, each item ${item.expects}`,
    parse(list) {
      const texts = list.split(',').flatMap((part) => part.trim() || []);
      if (texts.length === 0 || texts.length > MAX_LIST_LENGTH) return undefined;
      const items = texts.map((part) => item.parse(part, part));
      return items.every((parsed) => parsed !== undefined) ? items : undefined;
    },
  };
}

/** A list without its repeats. */
export function setOf<T>(item: ValueType<T>): ValueType<readonly T[]> {
  const list = listOf(item);
  return {
    expects: list.expects,
    parse(text, raw) {
      const items = list.parse(text, raw);
      return items && unique(items);
    },
  };
}

const pair: ValueType<[string, string]> = {
  expects: 'key=value',
  parse(item) {
    const [key = '', ...rest] = item.split('=');
    return key === '' || /\p{C}/u.test(item) ? undefined : [key.trim(), rest.join('=').trim()];
  },
};

/** A key alone has the empty value. */
export const pairs: ValueType<ReadonlyMap<string, string>> = {
  expects: 'key=value pairs separated by commas',
  parse(list, raw) {
    const entries = listOf(pair).parse(list, raw);
    return entries && new Map(entries);
  },
};

export const ipv4: ValueType<string> = {
  expects: 'an IPv4 address',
  parse: (address) => (ipaddr.IPv4.isValidFourPartDecimal(address) ? address : undefined),
};

/** Masked to its network address, as the cloud stores it. */
export const cidr: ValueType<string> = {
  expects: 'a CIDR such as 203.0.113.0/24',
  parse(range) {
    const [, address = '', bits = ''] = /^([\da-f:.]+)\/(0|[1-9]\d{0,2})$/i.exec(range) ?? [];
    if (ipaddr.IPv4.isValidFourPartDecimal(address) && ipaddr.IPv4.isValidCIDR(range)) {
      return `${ipaddr.IPv4.networkAddressFromCIDR(range).toString()}/${bits}`;
    }
    if (!ipaddr.IPv6.isValidCIDR(range)) return undefined;
    return `${ipaddr.IPv6.networkAddressFromCIDR(range).toRFC5952String()}/${bits}`;
  },
};

export const cidrs = setOf(cidr);

/** The Go controllers disagree on `False`, `no` and `0`: some read them as internal, some as public. */
export const internal: ValueType<Scheme | 'unclear'> = {
  expects: 'true for an internal balancer, or exactly false for a public one',
  parse(word, raw) {
    if (raw === 'false') return 'internet-facing';
    return TRUE_WORD.test(word) || cidr.parse(word, raw) !== undefined ? 'internal' : 'unclear';
  },
};

/** Anything that the Go controller does not know gives a classic balancer there, so it is no error here. */
export const balancerType: ValueType<string> = {
  expects: 'nlb for a network balancer, or external or nlb-ip to leave the Service to another controller',
  parse: (word) => word.toLowerCase(),
};
