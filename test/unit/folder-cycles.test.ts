import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';

const RULE = 'local/no-folder-cycles';

describe("the project's ESLint config", function () {
  this.timeout(120_000);
  const eslint = new ESLint({
    cwd: fileURLToPath(new URL('../..', import.meta.url)),
    overrideConfig: tseslint.configs.disableTypeChecked,
    ruleFilter: ({ ruleId }) => ruleId === RULE,
  });
  const lint = async (filePath: string, text: string) =>
    (await eslint.lintText(text, { filePath }))[0].messages.map(({ message }) => message).join('\n');

  for (const [title, file, text, cycle] of [
    [
      'two folders that import each other, even for a type',
      'src/cloud/model/new.ts',
      "import type { A } from '../inventory/other.ts';",
      /src.cloud.model -> src.cloud.inventory -> src.cloud.model\.$/,
    ],
    [
      'a subfolder that imports the folder that imports it',
      'src/cli/doctor/new.ts',
      "export * from '../cli.ts';",
      /src.cli.doctor -> src.cli -> src.cli.doctor\.$/,
    ],
    [
      'a cycle through a third folder',
      'src/kube/new.ts',
      "await import('../main.ts');",
      /src.kube -> src -> src.cli -> src.kube\.$/,
    ],
  ] as const) {
    it(`refuses ${title}`, async () => assert.match(await lint(file, text), cycle));
  }

  it('allows an import that runs one way, or stays in its folder', async () => {
    assert.equal(await lint('src/cli/new.ts', "import './cli.ts';\nimport './doctor/doctor.ts';"), '');
  });
});
