/** An operator's mistake or a fault of the machine. Its message is one line that names the cause and the cure. */
export class OperatorError extends Error {
  override readonly name = 'OperatorError';
}
