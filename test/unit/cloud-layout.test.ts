import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const ROOT = new URL('../../src/cloud/', import.meta.url);

describe('the folders of src/cloud', () => {
  it('import each other one way only, types included', () => {
    const imports = new Map<string, Set<string>>();
    for (const file of readdirSync(ROOT, { recursive: true, encoding: 'utf8' }).filter((name) =>
      name.endsWith('.ts'),
    )) {
      const folder = dirname(file);
      const paths = readFileSync(new URL(file, ROOT), 'utf8').matchAll(/from '(\.[^']+)'/g);
      const others = Array.from(paths, ([, path]) => dirname(join(folder, path))).filter(
        (other) => other !== folder,
      );
      imports.set(folder, new Set([...(imports.get(folder) ?? []), ...others]));
    }
    assert.ok(imports.get('inventory').has('dispatch'));

    const visit = (path: string[]) => {
      for (const next of imports.get(path.at(-1)) ?? []) {
        assert.ok(!path.includes(next), [...path, next].join(' imports '));
        visit([...path, next]);
      }
    };
    for (const folder of imports.keys()) visit([folder]);
  });
});
