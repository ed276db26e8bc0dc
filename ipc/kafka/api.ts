import { type CodecOf, kafkaCodec } from '../codec/compile.js';
import type { AnyType, Decoded, Encodable } from '../codec/schema.js';

export interface ApiDeclaration<Request extends AnyType, Response extends AnyType> {
  readonly name: string;
  readonly key: number;
  /** The lowest and highest version that the broker advertises. */
  readonly versions: readonly [min: number, max: number];
  /** The first flexible version; Infinity if there is none. */
  readonly flexibleSince: number;
  readonly request: Request;
  readonly response: Response;
}

export interface Api<Request extends AnyType = AnyType, Response extends AnyType = AnyType>
  extends ApiDeclaration<Request, Response> {
  requestCodec(version: number): CodecOf<Request>;
  responseCodec(version: number): CodecOf<Response>;
}

type Messages = { request: AnyType; response: AnyType };
/** A request as the broker receives it. */
export type RequestOf<A extends Messages> = Decoded<A['request']>;
/** A response as the broker gives it. */
export type ResponseOf<A extends Messages> = Encodable<A['response']>;

function byVersion<T extends AnyType>(type: T, flexibleSince: number): (version: number) => CodecOf<T> {
  const codecs: CodecOf<T>[] = [];
  return (version) => {
    codecs[version] ??= kafkaCodec(type, version, version >= flexibleSince);
    return codecs[version];
  };
}

export function api<Request extends AnyType, Response extends AnyType>(
  declaration: ApiDeclaration<Request, Response>,
): Api<Request, Response> {
  const { request, response, flexibleSince } = declaration;
  return {
    ...declaration,
    requestCodec: byVersion(request, flexibleSince),
    responseCodec: byVersion(response, flexibleSince),
  };
}
