import { isIP } from 'node:net';
import { parse as parseCsv } from 'csv-parse/sync';
import { parseDuration } from '../../base/duration.ts';
import { UserError } from '../../base/errors.ts';

/** How the text of a flag becomes a value, by the rules of Go's pflag. */
export interface FlagType<T> {
  /** Stands for the value in help. */
  readonly placeholder: string;
  /** What the flag means alone. A flag that has this takes a value only after `=`. */
  readonly bare?: string;
  /** `earlier` is the value from the flag's previous use. A UserError says what was expected. */
  parse(text: string, earlier?: T): T;
}

export function text(placeholder: string): FlagType<string> {
  return { placeholder, parse: (value) => value };
}

/** Templated manifests write `--flag=` for a flag that is not set. */
export function optionalText(placeholder: string): FlagType<string | undefined> {
  return { placeholder, parse: (value) => value || undefined };
}

export function oneOf<T extends string>(choices: readonly T[]): FlagType<T> {
  return {
    placeholder: choices.join('|'),
    parse: (value) => choices.find((choice) => choice === value) ?? expected(choices.join(' or ')),
  };
}

export const ipAddress: FlagType<string> = {
  placeholder: 'IP',
  parse: (value) => (isIP(value) ? value : expected('an IP address')),
};

export const objectName: FlagType<string> = {
  placeholder: 'NAME',
  parse: (value) =>
    /^[a-z\d]([a-z\d.-]*[a-z\d])?$/.test(value) ? value : expected('a Kubernetes name, in lower case'),
};

export const optionalNamespacedName: FlagType<{ namespace: string; name: string } | undefined> = {
  placeholder: 'NAMESPACE/NAME',
  parse(value) {
    if (!value) return undefined;
    const [namespace, name, ...rest] = value.split('/');
    if (!namespace || !name || rest.length > 0)
      return expected('a namespace and a name, as in kube-system/osc-secret');
    return { namespace: objectName.parse(namespace), name: objectName.parse(name) };
  },
};

export const boolean: FlagType<boolean> = {
  placeholder: 'true|false',
  bare: 'true',
  parse(value) {
    if (/^(1|t|T|true|True|TRUE)$/.test(value)) return true;
    if (/^(0|f|F|false|False|FALSE)$/.test(value)) return false;
    return expected('true or false');
  },
};

/** In Kubernetes commands `--version=raw` prints too, while `--version=v1.2.3` runs as usual. */
export const versionRequest: FlagType<boolean> = {
  ...boolean,
  parse: (value) => value === 'raw' || (!/^v\d+\.\d+\.\d+/.test(value) && boolean.parse(value)),
};

const GO_INTEGER = /^([+-]?)(0x(?:_?[\da-f])+|0b(?:_?[01])+|0o?(?:_?[0-7])+|0|[1-9](?:_?\d)*)$/i;

export function integer({ min, max }: { min: number; max?: number }): FlagType<number> {
  return {
    placeholder: 'N',
    parse(value) {
      const [, sign, digits = 'NaN'] = GO_INTEGER.exec(value) ?? [];
      const size = Number(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o'));
      const number = sign === '-' ? 0 - size : size;
      if (number >= min && number <= (max ?? Number.MAX_SAFE_INTEGER)) return number;
      return expected(`a whole number ${max === undefined ? `of ${min} or more` : `from ${min} to ${max}`}`);
    },
  };
}

export const rateOrAuto: FlagType<number | 'auto'> = {
  placeholder: 'N|auto',
  parse(value) {
    if (value === 'auto') return value;
    const number = Number(value);
    return number > 0 && Number.isFinite(number) ? number : expected('a number above 0, or auto');
  },
};

// Node fires a longer timer at once, which would turn a rare sweep into a hot loop.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** In milliseconds. */
export const duration: FlagType<number> = {
  placeholder: 'DURATION',
  parse(value) {
    const totalMs = parseDuration(value) ?? expected('a duration such as 30s, 1m30s or 1.5h');
    return totalMs <= LONGEST_TIMER_MS ? totalMs : expected('a duration of 596h or less');
  },
};

/** A duration between runs of something that cannot be turned off. */
export const period: FlagType<number> = {
  ...duration,
  parse: (value) => duration.parse(value) || expected('a duration above 0'),
};

/** Comma-separated. Repeating the flag appends. */
export const list: FlagType<readonly string[]> = {
  placeholder: 'A,B',
  parse: (value, earlier = []) => [...earlier, ...csvFields(value)],
};

/** Comma-separated. Repeating the flag appends. */
export const ports: FlagType<readonly number[]> = {
  placeholder: 'PORT,...',
  parse: (value, earlier = []) => [
    ...earlier,
    ...csvFields(value).map((port) =>
      /^[1-9]\d*$/.test(port) && +port <= 65_535
        ? +port
        : expected('ports from 1 to 65535, separated by commas'),
    ),
  ],
};

/** Comma-separated. Repeating the flag appends. */
export const hosts: FlagType<readonly string[]> = {
  placeholder: 'HOST,...',
  parse: (value, earlier = []) => [
    ...earlier,
    ...csvFields(value)
      .map((host) => host.trim())
      .map((host) =>
        isIP(host) || /^[a-z\d][a-z\d.-]*$/i.test(host)
          ? host
          : expected('IPs or host names, without a port, separated by commas'),
      ),
  ],
};

/** One item for each use of the flag, commas and all. */
export const repeated: FlagType<readonly string[]> = {
  placeholder: 'TEXT',
  parse: (value, earlier = []) => [...earlier, value],
};

/** Repeating the flag merges. A lone pair may hold commas without being quoted. */
export const map: FlagType<ReadonlyMap<string, string>> = {
  placeholder: 'KEY=VALUE,...',
  parse(value, earlier) {
    const pairs = new Map(earlier);
    const isLonePair = value.split('=').length === 2;
    for (const pair of isLonePair ? [value.replace(/^"+|"+$/g, '')] : csvFields(value)) {
      const cut = pair.indexOf('=');
      if (cut < 0) return expected('key=value pairs separated by commas');
      pairs.set(pair.slice(0, cut), pair.slice(cut + 1));
    }
    return pairs;
  },
};

function csvFields(value: string): string[] {
  try {
    return parseCsv(value, { relax_column_count: true }).flat();
  } catch {
    return expected('a comma-separated list, with double quotes only around whole items');
  }
}

function expected(form: string): never {
  throw new UserError(`expected ${form}`);
}
