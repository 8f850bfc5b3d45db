// Reads the keys of a config.json by its family's schema: the twin of t2l/ledger/configs.py.
import { Refusal } from "./errors.js";
import { quoteValue, wholeSize } from "./checks.js";

const LEDGER_SCOPE = "The ledger counts decoder-only language models.";
const NOT_COUNTED = "The ledger does not count such models.";

export const isRecord = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const isSet = (value) =>
  Boolean(value instanceof Object ? Object.keys(value).length : value);
const sortedEntries = (record) => Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));

function familyOf(schema, type) {
  for (const [name, family] of Object.entries(schema.family)) {
    if (type === name || type === (family.also ?? name)) return name;
  }
  for (const [kind, types] of Object.entries(schema.others)) {
    if (types.includes(type)) {
      throw new Refusal(`model_type ${quoteValue(type)} is ${kind}. ${LEDGER_SCOPE}`);
    }
  }
  const fault = (type ?? null) === null
    ? "is missing"
    : `${quoteValue(type)} is not a known family`;
  const known = Object.keys(schema.family).sort().join(", ");
  throw new Refusal(`model_type ${fault}. The ledger knows ${known}.`);
}

function refuseUnsupported(schema, config) {
  for (const [key, reason] of sortedEntries(schema.unsupported)) {
    if (isSet(config[key])) throw new Refusal(`${key} is set: ${reason}. ${NOT_COUNTED}`);
  }
  if (config.is_causal === false) {
    throw new Refusal(`is_causal is false: this is an encoder. ${LEDGER_SCOPE}`);
  }
  for (const [key, [pattern, reason]] of sortedEntries(schema.patterns)) {
    for (const value of [config[key]].flat()) {
      if (typeof value === "string" && new RegExp(pattern).test(value)) {
        throw new Refusal(`${key} names ${quoteValue(value)}: ${reason}. ${NOT_COUNTED}`);
      }
    }
  }
}

/** One key's value as a BigInt. The default's type says whether it is a flag or a size. */
function keyValue({ schema, limits }, spelling, value, key, fallback) {
  if (typeof fallback === "boolean") {
    if (typeof value === "boolean" || (value === null && !fallback)) return BigInt(Boolean(value));
    throw new Refusal(`${spelling} is ${quoteValue(value)}. It must be true or false.`);
  }
  if (value === null && (!fallback || schema.may_be_null.includes(key))) return 0n;
  const high = key === "num_hidden_layers" ? limits.layers : limits.size;
  return wholeSize(spelling, value, schema.may_be_zero.includes(key) ? 0 : 1, high);
}

function slidingLayers(types, L) {
  if (types === null) return [];
  if (!Array.isArray(types) || types.length !== Number(L)) {
    throw new Refusal(`layer_types must be a list with one entry for each of the ${L} layers.`);
  }
  return types.map((kind) => {
    if (kind === "full_attention" || kind === "sliding_attention") return kind !== "full_attention";
    const known = "The ledger knows full_attention and sliding_attention.";
    throw new Refusal(`layer_types holds ${quoteValue(kind)}. ${known}`);
  });
}

function denseLayers(config, key, limit) {
  const layers = (key && config[key]) ?? [];
  if (!Array.isArray(layers)) {
    throw new Refusal(`${key} is ${quoteValue(layers)}. It must be a list of layer numbers.`);
  }
  return layers.map((layer) => Number(wholeSize(`An entry of ${key}`, layer, 0, limit)));
}

/** Checks a configuration, and fills in its family's defaults. */
export function readKeys(spec, outer) {
  if (!isRecord(outer)) {
    throw new Refusal(`A config.json holds one JSON object, not ${quoteValue(outer)}.`);
  }
  const { schema } = spec;
  const nested = isRecord(outer.text_config);
  const { model_type, tie_word_embeddings } = outer;
  const config = nested ? { model_type, tie_word_embeddings, ...outer.text_config } : outer;
  const name = familyOf(schema, config.model_type);
  const family = schema.family[name];
  refuseUnsupported(schema, outer);
  refuseUnsupported(schema, config);

  const required = nested ? [] : family.required ?? schema.required;
  const keys = Object.fromEntries(schema.all_keys.map((key) => [key, 0n]));
  const assumed = [];
  for (const [key, fallback] of sortedEntries({ ...schema.keys, ...family.keys })) {
    const spellings = family.names?.[key] ?? [key];
    const given = spellings.filter((spelling) => config[spelling] !== undefined);
    const values = given.map((s) => keyValue(spec, s, config[s], key, fallback));
    if (new Set(values).size > 1) {
      throw new Refusal(`${given.join(" and ")} name the same size, but differ. Keep one.`);
    }
    if (!given.length && fallback && typeof fallback === "number") {
      if (required.includes(key)) {
        const cure = `A ${family.title} configuration must state it.`;
        throw new Refusal(`${spellings[0]} is missing. ${cure}`);
      }
      if (!schema.quiet.includes(key)) assumed.push(`${spellings[0]}=${fallback}`);
    }
    keys[key] = values[0] ?? BigInt(fallback);
  }

  const notes = nested ? ["Only the text model is counted."] : [];
  for (const [key, note] of sortedEntries(schema.notes)) {
    if (isSet(outer[key]) || isSet(config[key])) notes.push(note);
  }
  if (assumed.length) {
    notes.push(`Not in the file, so taken from ${family.title}'s defaults: ${assumed.join(", ")}.`);
  }
  const sliding = slidingLayers(config.layer_types ?? null, keys.num_hidden_layers);
  const dense = denseLayers(config, family.dense_layers, spec.limits.size);
  return { family: name, keys, sliding, dense, notes };
}
