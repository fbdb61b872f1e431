import { declareHalf } from './histories.ts';

declareHalf(1);
