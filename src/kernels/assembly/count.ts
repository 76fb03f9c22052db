// A call for each line would cost more than to look at all bytes.
import { equal, within } from './bytes';

export function count(byte: u32, input: usize, length: usize): u32 {
  let found: u32 = 0;
  for (let at: usize = 0; at < length; at += 16)
    found += popcnt(i8x16.bitmask(equal(v128.load(input + at), byte)) & within(at, length));
  return found;
}
