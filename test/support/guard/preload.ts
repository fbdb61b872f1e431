// Loaded into every Node process that a test starts.
import { interceptNetwork } from './intercept.ts';

interceptNetwork();
