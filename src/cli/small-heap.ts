// Imported ahead of everything else. By default V8 lets garbage grow to several times the live data, which
// suits a busy server, and not a controller that mostly waits on a small control-plane machine.
import { setFlagsFromString } from 'node:v8';

// Unlike the heap's sizes, these two are still read after the process has started.
setFlagsFromString('--semi-space-growth-factor=1');
setFlagsFromString('--heap-growing-percent=30');
