import { Kernel } from './kernel.js';

const kernel = new Kernel<{ count(byte: number, input: number, length: number): number }>('count');

export function countByte(byte: number, bytes: Uint8Array): number {
  kernel.clear();
  return kernel.calls.count(byte, kernel.put(bytes), bytes.length);
}
