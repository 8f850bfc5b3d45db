// From a file or from pasted text to a configuration: the twin of t2l/json_files.py.
import { isRecord, isSet } from "../../ledger/js/configs.js";
import { readConfig } from "../../ledger/js/architecture.js";
import { settingsKeys } from "../../ledger/js/plans/formats.js";
import { say, toSay } from "../../text/js/messages.js";
import { bytes } from "../../text/js/units.js";
import { Refusal } from "../../ledger/js/errors.js";

// For each fault: what is said of a file, and of pasted text.
const TOO_LARGE = [
  toSay("{file} is larger than {limit}, the limit for a config.json."),
  toSay("The text is larger than {limit}, the limit for a config.json."),
];
const EMPTY = [toSay("{file} is empty."), toSay("The text is empty.")];
const NOT_JSON = [
  toSay("{file} is not valid JSON. {cause}."),
  toSay("The text is not valid JSON. {cause}."),
];

const refusal = ([ofFile, ofText], file, slots) =>
  new Refusal(say(file ? ofFile : ofText, { file, ...slots }));

function checkSize({ limits }, file, size) {
  if (size > limits.file_bytes) throw refusal(TOO_LARGE, file, { limit: bytes(limits.file_bytes) });
}

/** JSON starts with ASCII, so without a byte-order mark the place of a zero byte tells. */
function encodingOf([first, second]) {
  if (first === 0xfe || first === 0) return "utf-16be";
  return first === 0xff || second === 0 ? "utf-16le" : "utf-8";
}

/** A quantiser may leave paths and sample texts among its settings. Unknown ones stay unknown. */
function formatSettings({ formats }, settings) {
  const known = settingsKeys(formats);
  const kept = Object.entries(settings).filter(([key]) => known.includes(key));
  return kept.length > 0 ? Object.fromEntries(kept) : { quant_method: null };
}

/** Only the keys that the formulas read, so that a link is short and tells nothing else. */
function essentials(spec, config) {
  const { schema, train } = spec;
  const inTraining = Object.values(train.formulas.features).flatMap(({ keys }) => keys);
  const kept = {};
  for (const [key, value] of Object.entries(config)) {
    if (key === "text_config" && isRecord(value)) kept[key] = essentials(spec, value);
    else if (key === "quantization_config" && isRecord(value) && isSet(value)) {
      kept[key] = formatSettings(spec, value);
    } else if (Object.hasOwn(schema.notes, key)) kept[key] = isSet(value);
    else if (schema.spellings.includes(key) || inTraining.includes(key)) kept[key] = value;
  }
  return kept;
}

const KEY_OF = { Nh: "num_attention_heads", Nkv: "num_key_value_heads" };

/** The cure that writes a suggested size into `config`, under the key that the file itself uses. */
function cureIn(spec, config, { values }) {
  const [[name, size]] = Object.entries(values);
  const mended = essentials(spec, config);
  const holder = isRecord(mended.text_config) ? mended.text_config : mended;
  const spellings = Object.values(spec.schema.family).flatMap(({ names }) =>
    names?.[KEY_OF[name]] ?? []
  );
  const used = [KEY_OF[name], ...spellings].filter((key) => key in holder);
  const keys = used.length > 0 ? used : [KEY_OF[name]];
  for (const key of keys) holder[key] = size;
  return { label: say("Set {name} to {size}", { name: keys[0], size }), config: mended };
}

/** As `readConfig`, but each cure of a refusal is `{label, config}`: the mended configuration. */
export function modelIn(spec, config) {
  try {
    return readConfig(spec, config);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(error.message, error.cures.map((cure) => cureIn(spec, config, cure)));
  }
}

// Python writes Infinity and NaN into JSON, which no browser reads. Strings are matched to skip them.
const STRING_OR_ENDLESS = /"[^"\\]*(?:\\.[^"\\]*)*"?|Infinity|NaN/g;

/** The browser's own words are English, and do not name an input method's punctuation. */
function whyNotJson(text, error) {
  const [mark] = text.replace(STRING_OR_ENDLESS, "").match(/[“”：，｛｝]/) ?? [];
  return mark
    ? say("It has {mark} where JSON needs a plain quotation mark, colon, comma or brace", { mark })
    : error.message.replace(/\s+/g, " ");
}

/** The configuration in `text`. A refusal calls it by its `file` name, if it has one. */
export function configInText(spec, text, file) {
  checkSize(spec, file, text.length);
  if (!text.trim()) throw refusal(EMPTY, file);
  let config;
  try {
    const finite = (found) => found.startsWith('"') ? found : "1e999";
    config = JSON.parse(text.replace(/^\uFEFF/, "").replace(STRING_OR_ENDLESS, finite));
    JSON.stringify(config); // throws here, not in a link, if it nests too deeply
  } catch (error) {
    throw refusal(NOT_JSON, file, { cause: whyNotJson(text, error) });
  }
  try {
    modelIn(spec, config);
  } catch (error) {
    if (!(error instanceof Refusal) || !file) throw error;
    const refused = say("{file} is refused.", { file });
    throw new Refusal(`${refused} ${error.message}`, error.cures);
  }
  return essentials(spec, config);
}

/** The configuration in a `File`, saved as UTF-8 or UTF-16. */
export async function configInFile(spec, file) {
  checkSize(spec, file.name, file.size);
  const buffer = await file.arrayBuffer().catch(() => {
    throw new Refusal(
      say("{file} cannot be read. If it is a folder, give the config.json in it.", {
        file: file.name,
      }),
    );
  });
  const data = new Uint8Array(buffer);
  return configInText(spec, new TextDecoder(encodingOf(data)).decode(data), file.name);
}
