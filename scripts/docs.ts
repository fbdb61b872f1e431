// Rewrites the marked tables in docs/. With --check it writes nothing, and fails if a page is stale.
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { TABLES } from './doc-tables.ts';

const MARKED = /<!-- table (\S+) -->.*?<!-- end -->/gs;

const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean' } },
  allowPositionals: true,
});
const [directory = 'docs'] = positionals;
const style = await resolveConfig(import.meta.filename);

for (const name of await readdir(directory)) {
  const filepath = join(directory, name);
  const page = name.endsWith('.md') ? await readFile(filepath, 'utf8') : '';
  if (!page.match(MARKED)) continue;
  const filled = page.replace(MARKED, (_, table: string) => {
    const render = TABLES[table];
    if (!render) throw new Error(`${filepath} asks for the table ${table}, which doc-tables.ts lacks.`);
    return `<!-- table ${table} -->\n\n${render()}\n\n<!-- end -->`;
  });
  const fresh = await format(filled, { ...style, filepath });
  if (fresh === page) continue;
  if (values.check) process.exitCode = 1;
  else await writeFile(filepath, fresh);
  console.log(values.check ? `${filepath} is stale: run "npm run docs".` : `Rewrote ${filepath}.`);
}
