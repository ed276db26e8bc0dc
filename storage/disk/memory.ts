/** Memory that direct I/O can use. */

declare const WebAssembly: {
  Memory: new (limits: { initial: number; maximum: number; shared: true }) => { buffer: SharedArrayBuffer };
};

const WASM_PAGE_BYTES = 65536;
const MADV_HUGEPAGE = 14;

/** Shared between threads, aligned to a block, and resident only where it has been touched. */
export function allocateAligned(bytes: number): Buffer {
  const pages = Math.ceil(bytes / WASM_PAGE_BYTES);
  const memory = Buffer.from(new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true }).buffer, 0, bytes);
  if (process.platform === 'linux') askForHugePages(memory);
  return memory;
}

/**
 * A disk is handed one piece for each run of physical memory, and a virtual disk can spend more on 512 pieces than on
 * their 2 MiB. Huge pages make them one.
 */
function askForHugePages(memory: Buffer): void {
  const { emitWarning } = process;
  // Node's notice that the module is experimental would be a line of plain text in a JSON log.
  process.emitWarning = (): void => {};
  try {
    const { dlopen, getRawPointer } = process.getBuiltinModule('node:ffi');
    using libc = dlopen(null, { madvise: { arguments: ['pointer', 'pointer', 'i32'], return: 'i32' } });
    libc.functions.madvise(getRawPointer(memory), BigInt(memory.length), MADV_HUGEPAGE);
  } catch {
    // Node's flags can forbid the call, as the kernel can ignore it. Only speed depends on it.
  } finally {
    process.emitWarning = emitWarning;
  }
}
