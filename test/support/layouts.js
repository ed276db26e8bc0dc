/** Stands in for the modules that make codecs and declare calls, and notes the layout of each in format 1. */
import * as declare from '../../dist/ipc/calls/declare.js';
import * as compile from '../../dist/ipc/codec/compile.js';

export * from '../../dist/ipc/calls/declare.js';
export * from '../../dist/ipc/codec/compile.js';

const VERSION = 1;

export const layouts = [];

function layoutOf({ shape, traits }) {
  const members = (all) =>
    Object.entries(all)
      .filter(([, type]) => type.traits.since <= VERSION && VERSION <= type.traits.until)
      .map(([name, type]) => `${name}:${layoutOf(type)}`);
  let text = shape.form;
  if (shape.form === 'array') text = `[${layoutOf(shape.element)}]`;
  if (shape.form === 'struct') text = `{${members(shape.fields).join(' ')}}`;
  if (shape.form === 'union') text = `(${members(shape.variants).join(' | ')})`;
  return traits.nullableSince <= VERSION ? `${text}?` : text;
}

export function codec(type, version) {
  layouts.push(layoutOf(type));
  return compile.codec(type, version);
}

export function notice(name, message) {
  layouts.push(`"${name}" ${layoutOf(message)}`);
  return declare.notice(name, message);
}

export function call(name, request, reply) {
  layouts.push(`"${name}" ${layoutOf(request)} -> ${layoutOf(reply)}`);
  return declare.call(name, request, reply);
}
