/** Writes the JavaScript source of one type's encoder and decoder at one version. Only declarations reach it. */
import { type AnyType, type Fields, type Shape, ZERO_UUID } from './schema.js';

export interface Dialect {
  readonly version: number;
  /** Lengths are varints. */
  readonly compact: boolean;
  /** Each struct ends with a section of tagged fields. */
  readonly tagged: boolean;
  /** Strings must fit an int16 length, however they are sent. */
  readonly shortStrings: boolean;
}

type Field = readonly [name: string, type: AnyType];

const WRITE_METHOD: Partial<Record<Shape['form'], string>> = { uint16: 'int16', uint32: 'int32' };

function emptyOf(shape: Shape): string {
  switch (shape.form) {
    case 'bool':
      return 'false';
    case 'uuid':
      return `'${ZERO_UUID}'`;
    case 'string':
      return "''";
    case 'bytes':
    case 'records':
      return 'EMPTY';
    case 'array':
      return '[]';
    case 'struct':
      return `{${Object.entries(shape.fields).map(([name, type]) => `${name}: ${defaultOf(type)}`)}}`;
    case 'union':
      return 'undefined';
    default:
      return '0';
  }
}

function defaultOf({ shape, traits: { fallback } }: AnyType): string {
  if (fallback === undefined || fallback instanceof Uint8Array) return emptyOf(shape);
  return typeof fallback === 'number' ? String(fallback) : JSON.stringify(fallback);
}

export class Generator {
  private names = 0;

  constructor(private readonly dialect: Dialect) {}

  /** Statements that read a value of `type` from `r` into the variable `target`. */
  read(type: AnyType, target: string): string {
    const { shape } = type;
    const nullable = this.isNullable(type);
    const length = this.fresh();
    const sized = (classic: string, body: string): string =>
      `const ${length} = ${this.dialect.compact ? 'r.uvarint() - 1' : `r.${classic}()`};
       ${nullable ? `if (${length} < 0) ${target} = null; else` : ''} {${body}}`;
    switch (shape.form) {
      case 'string':
        return sized('int16', `${target} = r.${this.dialect.shortStrings ? 'shortText' : 'text'}(${length});`);
      case 'bytes':
        return sized('int32', `${target} = copyOf(r.view(${length}));`);
      case 'records':
        return sized('int32', `${target} = r.view(${length});`);
      case 'array': {
        const [left, item] = [this.fresh(), this.fresh()];
        const loop = `for (let ${left} = r.elements(${length}); ${left} > 0; ${left}--)`;
        return sized(
          'int32',
          `${target} = []; ${loop} {let ${item}; ${this.read(shape.element, item)} ${target}.push(${item});}`,
        );
      }
      default: {
        const body = this.readUnsized(shape, target);
        return nullable ? `if (r.int8() < 0) ${target} = null; else {${body}}` : body;
      }
    }
  }

  /** Statements that write the expression `source`, of `type`, to `w`. */
  write(type: AnyType, source: string): string {
    const { shape } = type;
    const { compact } = this.dialect;
    const value = this.fresh();
    const nullable = this.isNullable(type);
    const given = `let ${value} = ${source}; if (${value} === undefined) ${value} = ${defaultOf(type)};`;
    const either = (ifNull: string, body: string): string => {
      if (nullable) return `${given} if (${value} === null) ${ifNull} else {${body}}`;
      return `${given} if (${value} === null) ${value} = ${emptyOf(shape)}; ${body}`;
    };
    const nullLength = (classic: string): string => (compact ? 'w.int8(0);' : `w.${classic}(-1);`);
    switch (shape.form) {
      case 'string':
        return either(nullLength('int16'), `w.text(${value}, ${compact});`);
      case 'bytes':
      case 'records':
        return either(nullLength('int32'), `w.blob(${value}, ${compact});`);
      case 'array': {
        const index = this.fresh();
        const length = compact ? `w.uvarint(${value}.length + 1);` : `w.int32(${value}.length);`;
        const loop = `for (let ${index} = 0; ${index} < ${value}.length; ${index}++)`;
        return either(nullLength('int32'), `${length} ${loop} {${this.write(shape.element, `${value}[${index}]`)}}`);
      }
      default:
        return either('w.int8(-1);', (nullable ? 'w.int8(1);' : '') + this.writeUnsized(shape, value));
    }
  }

  private readUnsized(shape: Shape, target: string, prefix = ''): string {
    if (shape.form === 'union') {
      const cases = Object.entries(shape.variants).map(
        ([kind, variant], code) =>
          `case ${code}: {${this.readUnsized(variant.shape, target, `kind: '${kind}',`)} break;}`,
      );
      return `switch (r.uvarint()) {${cases.join('')} default: throw new DecodeError('an unknown kind of message');}`;
    }
    if (shape.form !== 'struct') return `${target} = r.${shape.form}();`;

    const scope = this.fresh();
    const local = (name: string): string => `${scope}_${name}`;
    const { plain, tagged } = this.present(shape.fields);
    const all = Object.entries(shape.fields);
    const isPlain = new Set(plain.map(([name]) => name));
    return [
      ...all.map(([name, type]) => `let ${local(name)}${isPlain.has(name) ? '' : ` = ${defaultOf(type)}`};`),
      ...plain.map(([name, type]) => this.read(type, local(name))),
      this.dialect.tagged ? this.readTags(tagged, local) : '',
      `${target} = {${prefix}${all.map(([name]) => `${name}: ${local(name)}`)}};`,
    ].join('\n');
  }

  private readTags(fields: Field[], local: (name: string) => string): string {
    if (fields.length === 0) return 'r.skipTags();';
    const [left, tag, field] = [this.fresh(), this.fresh(), this.fresh()];
    const cases = fields.map(([name, type]) => `case ${type.traits.tag}: {${this.read(type, local(name))} break;}`);
    return `for (let ${left} = r.uvarint(); ${left} > 0; ${left}--) {
      const ${tag} = r.uvarint(), ${field} = r.skip(r.uvarint()), ${field}_end = r.position, ${field}_outer = r.end;
      r.position = ${field}; r.end = ${field}_end;
      switch (${tag}) {${cases.join('')}}
      r.position = ${field}_end; r.end = ${field}_outer;
    }`;
  }

  private writeUnsized(shape: Shape, value: string): string {
    if (shape.form === 'union') {
      const cases = Object.entries(shape.variants).map(
        ([kind, variant], code) =>
          `case '${kind}': {w.uvarint(${code}); ${this.writeUnsized(variant.shape, value)} break;}`,
      );
      return `switch (${value}.kind) {${cases.join('')} default: throw new TypeError('no variant ' + ${value}.kind);}`;
    }
    if (shape.form !== 'struct') return `w.${WRITE_METHOD[shape.form] ?? shape.form}(${value});`;

    const { plain, tagged } = this.present(shape.fields);
    const body = plain.map(([name, type]) => this.write(type, `${value}.${name}`)).join('\n');
    return this.dialect.tagged ? body + this.writeTags(tagged, value) : body;
  }

  private writeTags(fields: Field[], value: string): string {
    const isSet = ([name, type]: Field): string => {
      const field = `${value}.${name}`;
      const emptyList = type.shape.form === 'array' && type.traits.fallback !== null;
      const differs = emptyList ? `${field}.length > 0` : `${field} !== ${defaultOf(type)}`;
      return `(${field} !== undefined && ${differs})`;
    };
    const sections = fields.map((field) => {
      const [name, type] = field;
      return `if ${isSet(field)} {
        const outer = w; w = new Writer(); ${this.write(type, `${value}.${name}`)}
        const section = w.toBuffer(); w = outer;
        w.uvarint(${type.traits.tag}); w.uvarint(section.length); w.raw(section);
      }`;
    });
    return `w.uvarint(0${fields.map((field) => ` + ${isSet(field)}`).join('')}); ${sections.join('')}`;
  }

  private present(fields: Fields): { plain: Field[]; tagged: Field[] } {
    const { version } = this.dialect;
    const inVersion = Object.entries(fields).filter(
      ([, { traits }]) => traits.since <= version && version <= traits.until,
    );
    const tagged = inVersion.filter(([, { traits }]) => traits.tag !== undefined);
    return {
      plain: inVersion.filter(([, { traits }]) => traits.tag === undefined),
      tagged: tagged.sort(([, a], [, b]) => Number(a.traits.tag) - Number(b.traits.tag)),
    };
  }

  private isNullable({ traits }: AnyType): boolean {
    return this.dialect.version >= traits.nullableSince;
  }

  private fresh(): string {
    return `v${this.names++}`;
  }
}
