import { declareHalf } from './histories.ts';

declareHalf(0);
