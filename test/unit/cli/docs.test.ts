import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TABLES } from '../../../scripts/doc-tables.ts';
import { VARIABLES } from '../../../src/cloud/environment/variables.ts';
import { scratchDirectory } from '../../support/scratch.ts';

const textOf = (directory: string) =>
  readdirSync(directory, { recursive: true })
    .filter((name) => /\.(ts|md)$/.test(name))
    .map((name) => readFileSync(join(directory, name), 'utf8'))
    .join('\n');

describe('the generated docs', () => {
  it('are current, unlike a page whose table was changed', () => {
    const copy = scratchDirectory();
    cpSync('docs', copy, { recursive: true });
    const edited = join(copy, 'edited.md');
    writeFileSync(
      edited,
      readFileSync('docs/metrics.md', 'utf8').replace('workqueue_depth', 'workqueue_width'),
    );
    const args = ['--import=tsx', 'scripts/docs.ts', '--check', copy];
    const { status, stdout } = spawnSync(process.execPath, args, { encoding: 'utf8' });
    assert.deepEqual([status, stdout], [1, `${edited} is stale: run "npm run docs".\n`]);
  });

  it('link only to files and headings that exist', () => {
    const anchorsOf = (page) =>
      [...readFileSync(page, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
    const pages = [
      'README.md',
      'CHANGELOG.md',
      'CONTRIBUTING.md',
      ...readdirSync('docs').map((name) => `docs/${name}`),
    ];
    const broken = pages
      .filter((page) => page.endsWith('.md'))
      .flatMap((page) =>
        [...readFileSync(page, 'utf8').matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
          ([link, file, anchor]) => {
            const target = file ? join(dirname(page), file) : page;
            return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor))
              ? []
              : `${page}: ${link}`;
          },
        ),
      );
    assert.deepEqual(broken, []);
  });

  it('show every table', () => {
    const docs = textOf('docs');
    for (const name of Object.keys(TABLES)) assert.ok(docs.includes(`<!-- table ${name} -->`), name);
  });

  it('list every variable that the cloud layer reads, and no other', () => {
    const source = textOf('src/cloud').replace(/export const VARIABLES.*?^\];/ms, '');
    const read = new Set(source.match(/(?<=')(AWS|OSC|SSL|NODE|TAG|HTTPS?|NO)_[A-Z\d_]+(?=')/g));
    const listed = VARIABLES.flatMap(([names]) => names);
    const isComposed = (name: string) => /_(B64|MODE)$/.test(name) && read.has(name.replace(/_[^_]+$/, ''));
    assert.deepEqual(new Set(listed.filter((name) => !isComposed(name))), read);
  });
});
