// Lets a test move the controller's clocks forward, so that the product needs no setting for it. Timers still
// fire in real time: only Date and performance.now() are shifted.
let offsetMs = 0;

const RealDate = Date;
const now = () => RealDate.now() + offsetMs;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  apply: () => new RealDate(now()).toString(),
  get: (target, property) => (property === 'now' ? now : Reflect.get(target, property)),
});

const realPerformanceNow = performance.now.bind(performance);
performance.now = () => realPerformanceNow() + offsetMs;

process.on('message', ({ advanceMs }) => {
  offsetMs += advanceMs;
  process.send('advanced');
});
process.channel?.unref();
