import { readFileSync } from 'node:fs';

const FILES = {
  aws: 'aws-iam.json',
  osc: 'outscale-eim.json',
  'aws-pools': 'aws-iam-nodepools.json',
  'osc-pools': 'outscale-eim-nodepools.json',
};

export function policyOf(cloud: keyof typeof FILES) {
  return JSON.parse(readFileSync(new URL(`../../config/policies/${FILES[cloud]}`, import.meta.url), 'utf8'));
}

/** What the shipped policy allows for the controller's own calls. The cloud makes the Indirect ones. */
export function grantedActions(cloud: keyof typeof FILES): string[] {
  const direct = policyOf(cloud).Statement.filter(({ Sid }) => !Sid.startsWith('Indirect'));
  return [...new Set<string>(direct.flatMap(({ Action }) => Action))].sort();
}
