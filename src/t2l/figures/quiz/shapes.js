// Marking a typed shape. In "4x10x50,257" and "[2, 32, 10,128]" a comma may end an axis or group
// digits, so a shape has several readings.
import { evaluate, readEach, Unreadable } from "./arithmetic.js";
import { ungrouped } from "../kit/typed.js";

const MOST_GROUPS = 6; // each doubles the number of readings

/** Each way to cut `text` at its commas and spaces, starting with a cut at all of them. */
function cutsAtCommas(text) {
  const [first, ...rest] = text.split(/( ?[,;] ?| )/);
  let [ways, groups] = [[[first]], 0];
  for (let i = 0; i < rest.length; i += 2) {
    const [gap, piece] = [rest[i], rest[i + 1]];
    const mayGroup = /^[, ]$/.test(gap) && /^\d{3}(?!\d)/.test(piece) && groups++ < MOST_GROUPS;
    const joined = mayGroup ? ways.map((axes) => axes.with(-1, axes.at(-1) + gap + piece)) : [];
    ways = [...ways.map((axes) => [...axes, piece]), ...joined];
  }
  return ways;
}

/** A sign that parts two axes parts them everywhere, so 4x100x512 is never [400, 512]. */
function cuts(text) {
  const signs = [/[x×✕✖](?![^(]*\))/, /[*·⋅∗](?![^(]*\))/, /[x×✕✖*·⋅∗](?![^(]*\))/];
  const atSigns = signs.filter((sign) => sign.test(text)).map((sign) => text.split(sign));
  const atCommas = cutsAtCommas(text).filter((axes) => axes.length > 1 || atSigns.length === 0);
  return [...atSigns, ...atCommas];
}

function size(text) {
  if (/^0\d/.test(text)) throw new Unreadable(); // the end of 5,000 is no axis
  const { n, powers } = evaluate(ungrouped(text));
  if (!Number.isInteger(n) || powers.some(Boolean)) throw new Unreadable();
  return n;
}

function readings(typed) {
  const text = typed
    .replace(/(torch\.)?size|shape|strides?|tensor|\.$/g, "")
    .replace(/[[{【〔<]/g, "(").replace(/[\]}】〕>]/g, ")")
    .replace(/^[ (]*[a-z][a-z, ]*\) ?=|[a-z_]* ?[=:]/g, "") // "[B,S] = [4, 10]", "[B=4, S=10]"
    .replace(/\) ?\(/g, ",").replaceAll(" by ", "x").replaceAll("**", "^")
    .replace(/ ?([-+*/^x×✕✖·⋅∗]) ?/g, "$1").replace(/\( /g, "(").replace(/[, ]+\)/g, ")")
    .replace(/^ +|[, ]+$/g, "");
  const inside = text.replace(/^\(+|\)+$/g, "");
  const texts = new Set([inside, text.replace(/^\((.*)\)$/, "$1"), text]);
  if (text === "()") return [[]];
  return readEach([...texts].flatMap(cuts), (axes) => axes.map(size));
}

function hint(given, wanted) {
  if (given.length !== wanted.length) {
    const axes = wanted.length === 1 ? "axis" : "axes";
    return `The answer has ${wanted.length} ${axes}; yours has ${given.length}.`;
  }
  if (String(given.toSorted()) === String(wanted.toSorted())) {
    return "The sizes are right, but their order is not.";
  }
  const place = given.findIndex((size, i) => size !== wanted[i]);
  const axis = `the axis that you gave as ${given[place]}`;
  return `Look again at ${axis}, number ${place + 1} from the left.`;
}

export function markShape({ answer, why, wrong }, text) {
  const shapes = readings(text);
  const is = (shape, spelled) => String(shape) === String(JSON.parse(spelled));
  const diagnosis = (shape) => wrong.find(([mistake]) => is(shape, mistake))?.[1];
  if (!diagnosis(shapes[0]) && shapes.some((shape) => is(shape, answer))) {
    return { right: true, message: why };
  }
  const wanted = JSON.parse(answer);
  const likeliest = shapes.find((shape) => shape.length === wanted.length) ?? shapes[0];
  return { right: false, message: shapes.map(diagnosis).find(Boolean) ?? hint(likeliest, wanted) };
}
