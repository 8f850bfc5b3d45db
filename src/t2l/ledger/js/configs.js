// Reads the keys of a config.json by its family's schema: the twin of t2l/ledger/configs.py.
import { say, together } from "../../text/js/messages.js";
import { Refusal } from "./errors.js";
import { isRecord as isObject, notCounted, quoteValue, untraced, wholeSize } from "./checks.js";
import { readLists, readOverrides } from "./layer_lists.js";

export const isRecord = isObject;
export const isSet = (value) =>
  Boolean(value instanceof Object ? Object.keys(value).length : value);
const sortedEntries = (record) => Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));

function outOfScope(fault) {
  const scope = say("The ledger counts decoder-only language models.");
  return new Refusal(together(fault, scope));
}

function familyOf(schema, type) {
  for (const [name, family] of Object.entries(schema.family)) {
    if (type === name || family.also.includes(type)) return name;
  }
  const [value, known] = [quoteValue(type), Object.keys(schema.family).sort().join(", ")];
  for (const { types, refusal, is_decoder } of Object.values(schema.others)) {
    if (types.includes(type)) throw (is_decoder ? notCounted : outOfScope)(say(refusal, { value }));
  }
  if (type === undefined || type === null) {
    throw new Refusal(say("model_type is missing. The ledger knows {known}.", { known }));
  }
  throw untraced(
    say("model_type {value} is not a known family. The ledger knows {known}.", { value, known }),
  );
}

function refuseUnsupported(schema, config, family) {
  const refusal = (key, fault) =>
    (schema.not_decoders.includes(key) ? outOfScope : notCounted)(fault);
  for (const [key, fault] of sortedEntries(schema.unsupported)) {
    if (isSet(config[key]) && !family.allows.includes(key)) throw refusal(key, say(fault, { key }));
  }
  if (config.is_causal === false) throw outOfScope(say("is_causal is false: this is an encoder."));
  for (const [key, [pattern, fault]] of sortedEntries(schema.patterns)) {
    for (const value of [config[key]].flat()) {
      if (typeof value === "string" && new RegExp(pattern).test(value)) {
        throw refusal(key, say(fault, { key, value: quoteValue(value) }));
      }
    }
  }
}

/** `values` has the value under each of the `spellings` of one key. */
function refuseDiffering(spellings, values) {
  const at = values.findIndex((value) => value !== values[0]);
  if (at < 0) return;
  const [one, other] = spellings.slice(at - 1);
  throw new Refusal(
    say("{one} and {other} name the same size, but differ. Keep one.", { one, other }),
  );
}

/** One key's value as a BigInt. The default's type says whether it is a flag or a size. */
function keyValue({ schema, limits }, spelling, value, key, fallback) {
  if (typeof fallback === "boolean") {
    if (typeof value === "boolean" || (value === null && !fallback)) return BigInt(Boolean(value));
    const slots = { key: spelling, value: quoteValue(value) };
    throw new Refusal(say("{key} is {value}. It must be true or false.", slots));
  }
  if (value === null && (!fallback || schema.may_be_null.includes(key))) return 0n;
  const high = key === "num_hidden_layers" ? limits.layers : limits.size;
  return wholeSize(spelling, value, schema.may_be_zero.includes(key) ? 0 : 1, high);
}

/** The configuration of the text model, with what a wrapper around it decides. */
export function textConfig({ schema: { wrappers } }, outer) {
  const { text_config: inner, model_type: wrapper, tie_word_embeddings: tied = null } = outer;
  if (!isRecord(inner)) return outer;
  const config = { model_type: wrapper, ...inner };
  const textDecides = "tie_word_embeddings" in inner && wrappers.text_ties.includes(wrapper);
  const eitherDoes = inner.tie_word_embeddings === true && wrappers.either_ties.includes(wrapper);
  if (tied !== null && !textDecides && !eitherDoes) config.tie_word_embeddings = tied;
  if (wrappers.neither_ties.includes(wrapper)) config.tie_word_embeddings = false;
  return config;
}

/** Checks a configuration, and fills in its family's defaults. */
export function readKeys(spec, outer) {
  if (!isRecord(outer)) {
    const value = quoteValue(outer);
    throw new Refusal(say("A config.json holds one JSON object, not {value}.", { value }));
  }
  const { schema } = spec;
  const [nested, config] = [isRecord(outer.text_config), textConfig(spec, outer)];
  const name = familyOf(schema, config.model_type);
  const family = schema.family[name];
  refuseUnsupported(schema, outer, family);
  refuseUnsupported(schema, config, family);

  const required = nested ? [] : family.required ?? schema.required;
  const keys = Object.fromEntries(schema.all_keys.map((key) => [key, 0n]));
  const assumed = [];
  for (const [key, fallback] of sortedEntries({ ...schema.keys, ...family.keys })) {
    const spellings = family.names[key] ?? [key];
    const given = spellings.filter((spelling) => config[spelling] !== undefined);
    const values = given.map((s) => keyValue(spec, s, config[s], key, fallback));
    refuseDiffering(given, values);
    if (!given.length && fallback && typeof fallback === "number") {
      if (required.includes(key)) {
        const slots = { key: spellings[0], family: family.title };
        throw new Refusal(say("{key} is missing. A {family} configuration must state it.", slots));
      }
      if (!schema.quiet.includes(key)) assumed.push(`${spellings[0]}=${fallback}`);
    }
    keys[key] = values[0] ?? BigInt(fallback);
  }

  const notes = nested ? [say("Only the text model is counted.")] : [];
  for (const [key, note] of sortedEntries(schema.notes)) {
    const applies = isSet(outer[key]) || isSet(config[key]);
    if (applies && !notes.includes(say(note))) notes.push(say(note));
  }
  if (assumed.length) {
    const slots = { family: family.title, values: assumed.join(", ") };
    notes.push(say("Not in the file, so taken from {family}'s defaults: {values}.", slots));
  }
  const [L, overrides] = [keys.num_hidden_layers, config.per_layer_config ?? null];
  const lists = readLists(spec, config, family.lists, L);
  if (family.per_layer.length && overrides !== null) {
    const [sizes, wide] = readOverrides(spec, overrides, family.per_layer, L);
    Object.assign(keys, { per_layer_config: 1n }, sizes);
    lists.wide = wide;
  }
  return { family: name, keys, lists, notes };
}
