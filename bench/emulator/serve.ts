// The emulator's own process. It answers the benchmark's questions over Node's message channel.
import { type DialectName, startCloud } from '../../sandbox/cloud/index.ts';
import { Desk } from './desk.ts';
import type { Answer, Question } from './emulator.ts';

const desk = new Desk(await startCloud({ dialect: process.argv[2] as DialectName }));

process.on('message', ({ serial, method, args }: Question) => {
  const answer: Answer = { serial, value: Reflect.apply(desk[method].bind(desk), undefined, args) };
  process.send?.(answer);
});
console.log('listening');
