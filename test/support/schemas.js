/** Arbitrary schemas, and arbitrary values of any schema. */
import * as fc from 'fast-check';
import * as schema from '#ipc/codec/schema.js';

const SCALARS = {
  bool: fc.boolean(),
  int8: fc.integer({ min: -128, max: 127 }),
  int16: fc.integer({ min: -32768, max: 32767 }),
  uint16: fc.nat(65535),
  int32: fc.integer(),
  uint32: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  int64: fc.maxSafeInteger(),
  float64: fc.double({ noNaN: true }).map((value) => value + 0),
  uuid: fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => Buffer.from(bytes).toString('base64url')),
  string: fc.oneof(fc.string(), fc.string({ unit: 'binary', maxLength: 150, size: 'max' })),
};
// The lengths straddle those at which the writer changes how it copies.
const blob = fc.tuple(fc.constantFrom(0, 1, 97, 127, 128, 1023, 1024, 3000), fc.uint8Array({ minLength: 1 }));
SCALARS.bytes = blob.map(([length, pattern]) => Buffer.alloc(length, pattern));
SCALARS.records = SCALARS.bytes;

export const HIGHEST_VERSION = 3;
const version = fc.nat(HIGHEST_VERSION);
const sometimes = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(null) }, { weight: 1, arbitrary });

function structOf(types) {
  const traits = fc.record({ since: sometimes(version), until: sometimes(version), tagged: sometimes(fc.boolean()) });
  return fc.array(fc.tuple(types, traits), { minLength: 1, maxLength: 5 }).map((fields) => {
    const declared = fields.map(([plain, { since, until, tagged }], index) => {
      // The first field is always there, since no message has array elements of no bytes.
      if (index === 0) return ['first', plain];
      let type = since === null ? plain : plain.since(since);
      if (until !== null) type = type.until(until);
      if (tagged && plain.shape.form !== 'union') type = type.tag(200 - 60 * (index - 1));
      return [`field${index}`, type];
    });
    return schema.struct(Object.fromEntries(declared));
  });
}

function typeOf(depth) {
  const scalar = fc.constantFrom(...Object.keys(SCALARS)).map((form) => new schema.Type({ form }));
  if (depth === 0) return scalar;
  const inner = typeOf(depth - 1);
  const union = fc.tuple(structOf(inner), structOf(inner)).map(([left, right]) => schema.union({ left, right }));
  return fc
    .tuple(fc.oneof(scalar, inner.map(schema.array), structOf(inner), union), sometimes(version))
    .map(([type, nullableSince]) => (nullableSince === null ? type : type.nullable(nullableSince)));
}

export const anyStruct = structOf(typeOf(2));

/** What a field that a version lacks must decode to. */
function defaultOf({ shape, traits }) {
  if (traits.fallback !== undefined) return traits.fallback;
  if (shape.form === 'struct') return mapFields(shape.fields, defaultOf);
  const empty = Buffer.alloc(0);
  const empties = { bool: false, uuid: schema.ZERO_UUID, string: '', bytes: empty, records: empty, array: [] };
  return shape.form === 'union' ? undefined : (empties[shape.form] ?? 0);
}

function mapFields(fields, transform) {
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, transform(field)]));
}

/** Values that `type` can carry whole at `version`: fields that the version lacks hold their defaults. */
export function valuesOf(type, version, flexible) {
  const { shape, traits } = type;
  const fieldValues = (field) => {
    const { since, until, tag } = field.traits;
    const present = since <= version && version <= until && (flexible || tag === undefined);
    return present ? valuesOf(field, version, flexible) : fc.constant(defaultOf(field));
  };
  let values = SCALARS[shape.form];
  if (shape.form === 'array') values = fc.array(valuesOf(shape.element, version, flexible), { maxLength: 3 });
  if (shape.form === 'struct') values = fc.record(mapFields(shape.fields, fieldValues), { noNullPrototype: true });
  if (shape.form === 'union') {
    const variants = Object.entries(shape.variants);
    values = fc.oneof(
      ...variants.map(([kind, variant]) => valuesOf(variant, version, flexible).map((value) => ({ kind, ...value }))),
    );
  }
  return version >= traits.nullableSince ? fc.option(values) : values;
}
