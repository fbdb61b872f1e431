import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isOutdated } from '../../../src/pools/api/template.ts';
import { planPool } from '../../../src/pools/plan/pool-plan.ts';
import { poolStatusOf } from '../../../src/pools/plan/pool-status.ts';
import { machineFrom, poolInputs, REFERENCES, TEMPLATE } from './fixture.ts';

const BROKEN = { reason: 'ImageNotFound', message: 'No image.' };
const running = (count: number, marks = '', from = 0) =>
  Array.from({ length: count }, (_, slot) => `${from + slot}-1 Running${marks}`);

const stepsOf = (...args: Parameters<typeof poolInputs>) =>
  planPool(poolInputs(...args)).map(
    ({ kind, machine }) => `${kind === 'create-machine' ? '+' : '-'}${machine.metadata.name.slice(2)}`,
  );

describe("a pool's plan", () => {
  for (const [what, machines, spec, steps, references] of [
    [
      'fills the lowest slots that hold nothing',
      ['0-1 Draining deleted', '2-3 Running'],
      { minSize: 3 },
      ['+1-1', '+3-1'],
    ],
    ['leaves a size between its bounds', running(3), { minSize: 1 }, []],
    [
      'shrinks from the unready, and then the newest',
      ['0-1 Running unready', '1-5 Running', '2-1 Running'],
      { maxSize: 1 },
      ['-0-1', '-1-5'],
    ],
    [
      'deletes a successor before its predecessor',
      ['0-1 Running old', '0-2 Booting'],
      { maxSize: 0 },
      ['-0-2', '-0-1'],
    ],
    ['rolls as many as maxSurge', running(3, ' old'), { maxSurge: 2 }, ['+0-2', '+1-2']],
    ['rolls the unready first', ['0-1 Running old', '1-1 Running old unready'], {}, ['+1-2']],
    ['starts no move while one Machine starts', ['0-1 Running old', '1-1 Booting'], {}, []],
    ['starts none while one leaves', ['0-1 Running old', '1-1 Draining deleted'], {}, []],
    ['starts none from a broken template', running(1, ' old'), { maxSurge: 0 }, [], BROKEN],
    ['deletes the predecessor once the successor serves', ['0-1 Running old', '0-2 Running'], {}, ['-0-1']],
    ['keeps it while the successor lacks its tags', ['0-1 Running old', '0-2 Running untagged'], {}, []],
    ['keeps it while the successor is unready', ['0-1 Running old', '0-2 Running unready'], {}, []],
    ['makes room with maxSurge 0', ['0-1 Running old', '0-2 Pending'], { maxSurge: 0 }, ['-0-1']],
    [
      'makes room in one slot only',
      ['0-1 Running old', '0-2 Pending', '1-1 Running old', '1-2 Pending'],
      { maxSurge: 0 },
      ['-0-1'],
    ],
    [
      'makes no more until that slot runs',
      ['0-2 Booting', '1-1 Running old', '1-2 Pending'],
      { maxSurge: 0 },
      [],
    ],
    ['makes none for a repair', ['0-1 Running due', '0-2 Pending'], { maxSurge: 0 }, []],
    ['unless its successor finds none', ['0-1 Running due', '0-2 Pending full'], { maxSurge: 0 }, ['-0-1']],
    ['makes none for a broken template', ['0-1 Running old', '0-2 Pending'], { maxSurge: 0 }, [], BROKEN],
    ['replaces a failed Machine, even from a broken template', ['0-1 Failed'], {}, ['+0-2', '-0-1'], BROKEN],
    ['finishes that after a crash', ['0-1 Failed', '0-2 Pending'], {}, ['-0-1']],
    [
      'counts generations that are still being deleted',
      ['0-1 Running old', '0-7 Failed deleted'],
      { maxSurge: 2 },
      ['+0-8'],
    ],
    [
      'replaces at once what is outdated and never ran',
      ['0-1 Booting old', '1-1 Booting old'],
      {},
      ['+0-2', '-0-1', '+1-2', '-1-1'],
    ],
    ['drops the successor when the edit is undone', ['0-1 Running', '0-2 Booting old'], {}, ['-0-2']],
    ['repairs one at a time', [...running(2, ' due'), ...running(8, '', 2)], {}, ['+0-2']],
    ['repairs no second one meanwhile', [...running(2, ' due'), '0-2 Booting', ...running(8, '', 2)], {}, []],
    ['repairs nothing before its time', running(1, ' unready'), {}, []],
    ['repairs nothing with repairAfter 0s', running(1, ' due'), { repairAfter: '0s' }, []],
    [
      'drops a successor that is not launched once the Node recovers',
      ['0-1 Running', '0-2 Pending'],
      {},
      ['-0-2'],
    ],
    ['pauses above 20%, rolls too', [...running(2, ' due'), ...running(7, ' old', 2)], {}, []],
    [
      'still replaces the failed while it is paused',
      [...running(2, ' due'), '2-1 Failed'],
      {},
      ['+2-2', '-2-1'],
    ],
  ] as const)
    it(what, () => assert.deepEqual(stepsOf(machines, spec, references), steps));

  it('gives up one Node for a template with maxSurge 0, even if the slot is then deleted', () => {
    const spec = { maxSurge: 0 };
    const status = poolStatusOf(poolInputs(['0-1 Running old', '0-2 Pending', '1-1 Running old'], spec));
    const later = (machines, references = REFERENCES) => {
      const inputs = poolInputs(machines, spec, references);
      return planPool({ ...inputs, pool: { ...inputs.pool, status } }).length;
    };
    assert.deepEqual(
      [
        later(['1-1 Running old']),
        later(['0-2 Running', '1-1 Running old']),
        later(['1-1 Running old'], { ...REFERENCES, templateHash: 'other' }),
      ],
      [0, 1, 1],
    );
  });

  it('never takes the only serving Machine from a slot, or empties one, within its bounds and with room to surge', () => {
    const state = fc.tuple(
      fc.constantFrom('Pending', 'Launching', 'Booting', 'Running', 'Running', 'Running', 'Failed'),
      fc.subarray(['old', 'unready', 'due', 'untagged', 'deleted'], { maxLength: 2 }),
    );
    const pools = fc.array(fc.array(state, { minLength: 1, maxLength: 3 }), { maxLength: 5 });
    const property = fc.property(pools, fc.integer({ min: 1, max: 3 }), (slots, maxSurge) => {
      const texts = slots.flatMap((states, slot) =>
        states.map(([phase, marks], index) => [`${slot}-${index + 1}`, phase, ...marks].join(' ')),
      );
      const steps = stepsOf(texts, { maxSurge });
      const live = texts.filter((text) => !text.includes('deleted'));
      const left = [
        ...live.filter((text) => !steps.includes(`-${text.split(' ')[0]}`)),
        ...steps.filter((step) => step[0] === '+').map((step) => step.slice(1)),
      ];
      const slotsOf = (all: string[], pattern = /./) =>
        new Set(all.filter((text) => pattern.test(text)).map((text) => text[0]));
      assert.deepEqual(slotsOf(left), slotsOf(live));
      assert.deepEqual(slotsOf(left, /Running( old)?$/), slotsOf(live, /Running( old)?$/));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('a Machine is outdated', () => {
  const taints = [
    { key: 'a', effect: 'NoSchedule' },
    { key: 'b', effect: 'NoExecute' },
  ];
  const recorded = { ...TEMPLATE, subnets: ['a'], securityGroups: ['x', 'y'], taints };
  const launch = { ...machineFrom('0-1 Running').status.launch, template: recorded };
  for (const [change, expected, subnetIds = ['subnet-a']] of [
    [{ securityGroups: ['y', 'x'], taints: taints.toReversed(), labels: {}, tags: {}, revision: '' }, false],
    [
      { image: { name: 'worker', owner: 'self' }, userData: { secretName: 'join', delivery: 'Direct' } },
      false,
    ],
    [{ instanceTypes: ['other', 'big'], subnets: ['b', 'a'] }, false],
    [{}, false, ['subnet-b']],
    [{ instanceTypes: ['small'] }, true],
    [{ subnets: ['b'] }, true, ['subnet-b']],
    [{ image: { name: 'worker', owner: 'amazon' } }, true],
    [{ userData: { secretName: 'join', delivery: 'Verified' } }, true],
    [{ securityGroups: ['x'] }, true],
    [{ taints: [] }, true],
    ...['revision', 'keyName', 'publicIPPool', 'instanceProfile'].map((field) => [{ [field]: 'new' }, true]),
    ...['labels', 'tags', 'rootVolume'].map((field) => [{ [field]: { sizeGiB: '1' } }, true]),
  ])
    it(`${expected ? 'by' : 'not by'} ${JSON.stringify(change)}`, () =>
      assert.equal(isOutdated(launch, { ...recorded, ...change }, subnetIds), expected));
});
