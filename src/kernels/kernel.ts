import { readFileSync } from 'node:fs';

const PAGE_BYTES = 65_536;
/** Below this lie a module's own constants. */
const FIRST_FREE = PAGE_BYTES;
/** A kernel reads and writes whole vectors, and so a little past the end of what it is given. */
const SLACK = 64;

interface Compiled {
  exports: { memory: { buffer: ArrayBuffer; grow(pages: number): void } };
}

/** TypeScript declares these only together with the DOM. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object, imports: object) => Compiled;
};

/** Where one of them is shared between threads, `set` and `copy` go a word at a time, and `fill` does not. */
export function copyInto<Target extends Uint8Array>(target: Target, bytes: Uint8Array, at = 0): Target {
  Buffer.prototype.fill.call(target, bytes, at, at + bytes.length);
  return target;
}

/**
 * One compiled module of `assembly/`, with its memory. Its calls never wait, so all streams of a thread share it, and
 * whatever must outlast a call is copied out.
 */
export class Kernel<Calls> {
  /** Where the next allocation goes. Setting it back frees all that came after. */
  top = FIRST_FREE;
  private instance: Compiled | undefined;
  private view: Buffer = Buffer.alloc(0);

  constructor(
    private readonly name: string,
    /** By the file that declares them. */
    private readonly imports: object = {},
  ) {}

  get calls(): Calls {
    return this.exports as Calls;
  }

  /** Good until the next allocation. */
  get bytes(): Buffer {
    return this.view;
  }

  clear(): void {
    this.top = FIRST_FREE;
  }

  /** Pages that are never written to cost no memory, so room for the worst case is cheap. */
  allocate(count: number): number {
    const at = this.top;
    this.top = Math.ceil((at + count + SLACK) / 16) * 16;
    if (this.top > this.view.length) {
      const { memory } = this.exports;
      memory.grow(Math.max(Math.ceil((this.top - memory.buffer.byteLength) / PAGE_BYTES), 0));
      this.view = Buffer.from(memory.buffer);
    }
    return at;
  }

  put(data: Uint8Array | Int32Array): number {
    const at = this.allocate(data.byteLength);
    copyInto(this.view, new Uint8Array(data.buffer, data.byteOffset, data.byteLength), at);
    return at;
  }

  /** End to end. */
  putAll(pieces: Buffer[], length: number): number {
    const at = this.allocate(length);
    let next = at;
    for (const piece of pieces) next += piece.copy(this.view, next);
    return at;
  }

  /** A view, like `bytes`. */
  words(at: number, count: number): Int32Array {
    return new Int32Array(this.view.buffer, at, count);
  }

  take(at: number, count: number): Buffer {
    const copy = Buffer.allocUnsafe(count);
    this.view.copy(copy, 0, at, at + count);
    return copy;
  }

  private get exports(): Compiled['exports'] {
    // Only the build has the binary, even where this module runs from source.
    this.instance ??= new WebAssembly.Instance(
      new WebAssembly.Module(readFileSync(new URL(`../../dist/kernels/${this.name}.wasm`, import.meta.url))),
      this.imports,
    );
    return this.instance.exports;
  }
}
