/** An operator's mistake or a fault of the machine. Its message is one line that names the cause and the cure. */
export class OperatorError extends Error {
  override readonly name = 'OperatorError';
}

/** Ends the thread with `error`, past any handler on the stack. A worker's parent receives it as an event. */
export function throwUncaught(error: Error): void {
  process.nextTick(() => {
    throw error;
  });
}
