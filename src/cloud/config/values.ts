import { UserError } from '../../base/errors.ts';

/**
 * Parses the text of a key. `text` is undefined for a key written without `=`. Error messages are appended to
 * the key's name, and never quote the text, which may be a misplaced secret.
 */
export interface ValueType<T> {
  read(text: string | undefined, earlier: T | undefined, warn: (problem: string) => void): T;
  /** Whether repeating the key adds to its value instead of replacing it. */
  readonly accumulates?: boolean;
}

/** A type for which `key =` means the same as leaving the key out. */
function optional<T>(parse: (text: string) => T): ValueType<T | undefined> {
  return {
    read(text) {
      if (text === undefined) throw new UserError('has no value: add "=" and the value');
      const trimmed = text.trim();
      return trimmed ? parse(trimmed) : undefined;
    },
  };
}

export const text = optional((value) => value);

/** Zones and regions, whose names are lower case on both clouds. */
export const placeName = optional((value) => {
  if (!/^[a-z\d][a-z\d-]+$/i.test(value)) {
    throw new UserError('must be a full name, such as eu-west-2 for a region or eu-west-2a for a zone');
  }
  return value.toLowerCase();
});

export function matching(pattern: RegExp, expected: string): ValueType<string | undefined> {
  return optional((value) => {
    if (!pattern.test(value)) throw new UserError(`must be ${expected}`);
    return value;
  });
}

export function oneOf<const T extends string>(...choices: T[]): ValueType<T | undefined> {
  return optional((value) => {
    const choice = choices.find((candidate) => candidate.toLowerCase() === value.toLowerCase());
    if (!choice) throw new UserError(`must be ${choices.join(' or ')}, or be left out`);
    return choice;
  });
}

export const boolean: ValueType<boolean> = {
  read(value = 'true') {
    if (/^(true|yes|on|1)$/i.test(value.trim())) return true;
    if (/^(false|no|off|0)$/i.test(value.trim())) return false;
    throw new UserError('must be true or false');
  },
};

export const port = optional((value) => {
  const number = /^\+?(\d+|0x[\da-f]+)$/i.test(value) ? Number(value.replace('+', '')) : NaN;
  if (!(number <= 65535)) throw new UserError('must be a port number from 1 to 65535');
  // cloud-provider-aws reads 0 as "use the default".
  return number === 0 ? undefined : number;
});

export const regularExpression = optional((value) => {
  // JavaScript would take Go's [[:digit:]] for a set of letters, without complaint.
  if (/\[:\^?[a-z]+:\]/.test(value)) throw new UserError('uses a POSIX class: write a range such as [0-9]');
  const ignoresCase = value.startsWith('(?i)');
  try {
    return new RegExp(value.slice(ignoresCase ? 4 : 0).replaceAll('(?P<', '(?<'), ignoresCase ? 'i' : '');
  } catch {
    throw new UserError('must be a regular expression, such as "^p5"');
  }
});

/**
 * A list that accumulates over repeated keys and comma-separated values. The key without a value resets it.
 */
export function listOf<const T extends string>(...choices: T[]): ValueType<readonly T[] | undefined> {
  return {
    accumulates: true,
    read(value, earlier = [], warn) {
      if (value === undefined) return undefined;
      const items = new Set(earlier);
      for (const word of value.toLowerCase().match(/[^\s,]+/g) ?? []) {
        const choice = choices.find((candidate) => candidate === word);
        // cloud-provider-aws skips these, so refusing one would stop a cluster that it ran.
        if (choice) items.add(choice);
        else warn(`has an item that is not ${choices.join(' or ')}, which is skipped`);
      }
      return items.size > 0 ? [...items] : undefined;
    },
  };
}
