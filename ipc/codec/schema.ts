/** The notation that declares every message once. `compile.ts` builds encoders and decoders from it. */

export type Scalar = 'bool' | 'int8' | 'int16' | 'uint16' | 'int32' | 'uint32' | 'int64' | 'float64' | 'uuid';
export type Sized = 'string' | 'bytes' | 'records';

export type Shape =
  | { readonly form: Scalar }
  | { readonly form: Sized }
  | { readonly form: 'array'; readonly element: AnyType }
  | { readonly form: 'struct'; readonly fields: Fields }
  | { readonly form: 'union'; readonly variants: Fields };

export interface Traits {
  readonly since: number;
  readonly until: number;
  readonly nullableSince: number;
  readonly tag?: number;
  readonly fallback?: unknown;
}

const ALWAYS: Traits = { since: 0, until: Infinity, nullableSince: Infinity };

/** `Out` is what decoding gives, `In` what encoding takes. An `In` that admits undefined makes a field optional. */
export class Type<Out, In = Out> {
  declare readonly out: Out;
  declare readonly in: In;

  constructor(
    readonly shape: Shape,
    readonly traits: Traits = ALWAYS,
  ) {}

  /** Present from `version` on. Earlier versions decode to the default. */
  since(version: number): Type<Out, In | undefined> {
    return this.with({ since: version });
  }

  /** Present up to and including `version`. */
  until(version: number): Type<Out, In | undefined> {
    return this.with({ until: version });
  }

  /** May be null from `version` on, and defaults to null. Earlier versions write a null as the empty value. */
  nullable(version = 0): Type<Out | null, In | null | undefined> {
    return this.with({ nullableSince: version, fallback: null });
  }

  /** The default, in place of zero, the empty value or null. */
  or(fallback: Out): Type<Out, In | undefined> {
    return this.with({ fallback });
  }

  /** A tagged field of Kafka's flexible versions, written only when it is given and differs from its default. */
  tag(tag: number): Type<Out, In | undefined> {
    return this.with({ tag });
  }

  private with<NewOut, NewIn>(traits: Partial<Traits>): Type<NewOut, NewIn> {
    return new Type(this.shape, { ...this.traits, ...traits });
  }
}

export type AnyType = Type<unknown, unknown>;
export type Fields = Readonly<Record<string, AnyType>>;
export type Decoded<T extends AnyType> = T['out'];
export type Encodable<T extends AnyType> = T['in'];

type Flat<T> = { [K in keyof T]: T[K] } & {};
type OptionalKeys<F extends Fields> = { [K in keyof F]: undefined extends F[K]['in'] ? K : never }[keyof F];
export type StructOut<F extends Fields> = Flat<{ -readonly [K in keyof F]: F[K]['out'] }>;
export type StructIn<F extends Fields> = Flat<
  { -readonly [K in Exclude<keyof F, OptionalKeys<F>>]: F[K]['in'] } & { -readonly [K in OptionalKeys<F>]?: F[K]['in'] }
>;
export type UnionOut<V extends Fields> = { [K in keyof V]: Flat<{ kind: K } & V[K]['out']> }[keyof V];
export type UnionIn<V extends Fields> = { [K in keyof V]: Flat<{ kind: K } & V[K]['in']> }[keyof V];

export const bool = new Type<boolean>({ form: 'bool' });
export const int8 = new Type<number>({ form: 'int8' });
export const int16 = new Type<number>({ form: 'int16' });
export const uint16 = new Type<number>({ form: 'uint16' });
export const int32 = new Type<number>({ form: 'int32' });
export const uint32 = new Type<number>({ form: 'uint32' });
/** Exact up to 2^53. Larger values round, and the extremes of the range survive a round trip. */
export const int64 = new Type<number>({ form: 'int64' });
export const float64 = new Type<number>({ form: 'float64' });
/** Sixteen bytes, as the 22 base64url characters that Kafka's tools print. */
export const uuid = new Type<string>({ form: 'uuid' });
export const string = new Type<string>({ form: 'string' });
/** Decodes to a copy, which is safe to keep. */
export const bytes = new Type<Buffer>({ form: 'bytes' });
/** Decodes to a view that lives only as long as its source. Encodes from one buffer or from several pieces. */
export const records = new Type<Buffer, Buffer | readonly Buffer[]>({ form: 'records' });

export const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA';

/** An `int64` whose values carry a brand, such as an offset space. */
export function branded<T extends number>(): Type<T> {
  return new Type(int64.shape);
}

export function array<Out, In>(element: Type<Out, In>): Type<Out[], readonly In[]> {
  return new Type({ form: 'array', element });
}

export function struct<F extends Fields>(fields: F): Type<StructOut<F>, StructIn<F>> {
  return new Type({ form: 'struct', fields });
}

/** One of several structs, told apart by `kind`. The position of a variant is its stored code: only ever append. */
export function union<V extends Fields>(variants: V): Type<UnionOut<V>, UnionIn<V>> {
  return new Type({ form: 'union', variants });
}

/** The same type with every field present, so that a decoded Kafka message of any version can cross a ring whole. */
export function allVersions<Out, In>(type: Type<Out, In>): Type<Out, In> {
  const { shape, traits } = type;
  const nullableSince = traits.nullableSince === Infinity ? Infinity : 0;
  const open: Traits = { ...ALWAYS, nullableSince, fallback: traits.fallback };
  if (shape.form === 'array') return new Type({ form: 'array', element: allVersions(shape.element) }, open);
  if (shape.form !== 'struct') return new Type(shape, open);
  const fields = Object.entries(shape.fields).map(([name, field]) => [name, allVersions(field)]);
  return new Type({ form: 'struct', fields: Object.fromEntries(fields) }, open);
}
