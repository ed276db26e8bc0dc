import { EMPTY } from '../../../ipc/codec/bytes.js';
import type { Reader } from '../../../ipc/codec/reader.js';
import type { Writer } from '../../../ipc/codec/writer.js';
import { SaslAuthenticate } from '../../../ipc/kafka/apis/sasl-authenticate.js';
import { SaslHandshake } from '../../../ipc/kafka/apis/sasl-handshake.js';
import { ErrorCode } from '../../../ipc/kafka/error-codes.js';
import type { LoginReply } from '../../security/session.js';
import { type Context, directHandler, type Handler, handler, type Responder } from '../handler.js';

export const saslHandshake = handler(SaslHandshake, ({ mechanism }, { session, version }) =>
  session.handshake(mechanism, version === 0),
);

function takeToken({ authBytes }: { authBytes: Buffer }, context: Context & Responder<LoginReply>): void {
  // A bare token has no way to carry an error.
  const isBare = context.session.takesBareTokens;
  context.session.authenticate(authBytes).then(
    (reply) =>
      reply === null || (isBare && reply.errorCode !== ErrorCode.none) ? context.skipReply() : context.reply(reply),
    (error) => context.fail(error),
  );
}

export const saslAuthenticate = directHandler(SaslAuthenticate, takeToken);

/** The same exchange after a handshake of version 0, in frames that hold nothing but the token. */
export const bareToken: Handler = {
  ...saslAuthenticate,
  api: {
    ...SaslAuthenticate,
    flexibleSince: Infinity,
    requestCodec: () => ({ read: (reader: Reader) => ({ authBytes: Buffer.from(reader.view(reader.remaining)) }) }),
    responseCodec: () => ({ write: (writer: Writer, { authBytes = EMPTY }: LoginReply) => writer.raw(authBytes) }),
  },
};
