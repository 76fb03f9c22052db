import { decodeVMap, isVMap, lookUp } from '../flex/vmap.js';
import { INT, widthOf } from '../types/types.js';
import { takes } from './signature.js';
import { type Context, compute, type Typed } from './typed.js';

export const mapLookup = (context: Context, map: Typed, key: Typed) =>
  compute(
    context,
    'maplookup',
    [map, key],
    { kind: 'long varchar', length: widthOf(map.type) },
    (bytes: string, name: string) => lookUp(decodeVMap(bytes), name),
  );

export const MAP_FUNCTIONS = {
  maplookup: takes(['bytes', 'text'], mapLookup),
  mapsize: takes(['bytes'], (context, map) =>
    compute(context, 'mapsize', [map], INT, (bytes: string) => BigInt(isVMap(bytes) ? decodeVMap(bytes).length : -1)),
  ),
};
