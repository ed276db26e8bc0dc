import { type ErrorCode, errorName } from '../../ipc/kafka/error-codes.js';

/** A client's mistake. It is thrown before anything has changed, and becomes the error of the reply. */
export class Refusal extends Error {
  constructor(
    readonly errorCode: ErrorCode,
    message = errorName(errorCode),
  ) {
    super(message);
  }
}

/** The error fields of a reply. Anything but a refusal is a bug, and is thrown on. */
export function toReply(error: unknown): { errorCode: ErrorCode; errorMessage: string } {
  if (error instanceof Refusal) return { errorCode: error.errorCode, errorMessage: error.message };
  throw error;
}
