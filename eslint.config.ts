import { join } from 'node:path';
import js from '@eslint/js';
import type { Linter } from 'eslint';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { noFolderCycles } from './scripts/no-folder-cycles.ts';

const CONTROLLERS = ['instances', 'loadbalancer', 'pools', 'routes'];
const AWS_SDK = { regex: '^@(aws-sdk|smithy)/', message: 'Only src/cloud speaks to the cloud.' };
const KUBE_CLIENT = { regex: '^@kubernetes/', message: 'Only src/kube speaks to Kubernetes.' };

function folders(...names: string[]): { regex: string; message: string } {
  return {
    regex: `^(\\.\\./)+(${names.join('|')})/`,
    message: 'Imports run one way: see docs/architecture.md.',
  };
}

function forbid(folder: string, ...patterns: { regex: string; message: string }[]): Linter.Config {
  return { files: [`${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  tseslint.configs.strict,
  {
    files: ['{src,sandbox,scripts,bench}/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      '@typescript-eslint/restrict-template-expressions': [
        'error',
        { allowNumber: true, allowBoolean: true },
      ],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  {
    files: ['src/**/*.ts'],
    plugins: { local: { rules: { 'no-folder-cycles': noFolderCycles(join(import.meta.dirname, 'src')) } } },
    rules: { 'local/no-folder-cycles': 'error' },
  },
  forbid('src/cli', AWS_SDK, KUBE_CLIENT, folders('sandbox')),
  ...CONTROLLERS.map((name) =>
    forbid(
      `src/${name}`,
      AWS_SDK,
      KUBE_CLIENT,
      folders('cli', 'sandbox', ...CONTROLLERS.filter((other) => other !== name)),
    ),
  ),
  forbid('src/cloud', KUBE_CLIENT, folders('cli', 'sandbox', 'kube', ...CONTROLLERS)),
  forbid('src/kube', AWS_SDK, folders('cli', 'sandbox', 'cloud', ...CONTROLLERS)),
  forbid(
    'src/base',
    AWS_SDK,
    KUBE_CLIENT,
    folders('cli', 'sandbox', 'cloud', 'kube', 'metrics', ...CONTROLLERS),
  ),
  forbid(
    'src/metrics',
    AWS_SDK,
    KUBE_CLIENT,
    folders('cli', 'sandbox', 'cloud', 'kube', 'base', ...CONTROLLERS),
  ),
  // The emulator is the product's judge, so the two share no code.
  forbid('sandbox', folders('src')),
);
