import { bars } from "../kit/bars.js";
import { chart } from "../kit/chart.js";
import { choice, slider } from "../kit/controls.js";
import { h, range } from "../kit/dom.js";
import { evaluate } from "../../ledger/js/expressions.js";
import { figure } from "../kit/figure.js";
import { bytes, exact, flops, percent, rounded } from "../../text/js/units.js";
import { amount, note, shape, verdict } from "../kit/labels.js";
import { Refusal } from "../../ledger/js/errors.js";

const BRIEF = new Intl.NumberFormat("en-US", { notation: "compact" });
const [MEMORY, ARITHMETIC] = ["red", "violet"];

function duration(seconds) {
  const units = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? units.at(-1);
  return `${rounded(seconds / size)}\u00a0${unit}`;
}

/** What the product costs at these sizes, and the least time for each half of the job. */
function estimate(fig, device, { B, S, H, V }) {
  const [work, moved] = ["flops", "bytes"].map((name) =>
    evaluate(fig.constants[name], { B, S, H, V, b: device.b })
  );
  const [computing, moving] = [Number(work) / device.peak, Number(moved) / device.bandwidth];
  const intensity = Number(work) / Number(moved);
  return { work, moved, computing, moving, intensity, seconds: Math.max(computing, moving) };
}

function controls(fig) {
  const names = fig.limits.device.values.filter((name) =>
    name in fig.constants.published || fig.get("own").peak
  );
  return [
    choice(fig, "device", { label: "device", options: names.map((name) => [name, name]) }),
    slider(fig, "B", { label: "sequences" }),
    slider(fig, "S", { label: "new tokens each" }),
    slider(fig, "H", { label: "features" }),
    slider(fig, "V", { label: "vocabulary" }),
  ];
}

function roof(fig, device, now, runs) {
  const { B, S } = fig.state();
  const [size, unit] = device.peak >= 1e13 ? [1e12, "TFLOPs"] : [1e9, "GFLOPs"];
  const ridge = device.peak / device.bandwidth;
  const allowed = (intensity) => Math.min(device.peak, intensity * device.bandwidth) / size;
  const line = (name, hue, from, to) => {
    const places = range(33).map((i) => from * (to / from) ** (i / 32));
    return { name, hue, points: places.map((x) => [x, allowed(x)]) };
  };
  const dot = (run) => {
    const { work, intensity } = estimate(fig, device, run);
    const tip = `BS = ${exact(run.S)}: ${duration(run.seconds)}`;
    return [intensity, Number(work) / run.seconds / size, tip];
  };
  const dots = runs.map(dot);
  const low = Math.min(0.3, now.intensity / 1.5, ridge / 2);
  const high = Math.max(ridge * 16, now.intensity * 1.5, ...dots.map(([x]) => x * 1.5));
  const series = [
    line("memory's limit", MEMORY, low, ridge),
    line("arithmetic's limit", ARITHMETIC, ridge, high),
    ...(dots.length ? [{ name: "measured", hue: "grey", style: "points", points: dots }] : []),
  ];
  const top = 4 * Math.max(device.peak / size, ...dots.map(([, y]) => y));
  const tokens = B * S < 10_000 ? exact(B * S) : BRIEF.format(B * S); // a phone has little room
  return chart(fig, {
    x: { label: "arithmetic intensity, FLOPs per byte", log: true },
    y: { label: `speed, ${unit} per second`, log: 2, max: top },
    series,
    height: fig.width < 520 ? 240 : 300,
    rules: [{ x: ridge, label: `ridge: ${rounded(ridge)}` }],
    marks: [{ x: now.intensity, y: allowed(now.intensity), label: `BS = ${tokens}` }],
    label: "The roofline, with the product's place on it.",
  });
}

function provenance({ peak, bandwidth, dtype, source }) {
  const speeds = `${flops(peak)} per second in ${dtype}, and ${rounded(bandwidth / 1e9)} GB/s. `;
  const from = source
    ? ["Published figures: ", h("a", { href: source }, new URL(source).hostname), "."]
    : "Measured on the device that last ran this notebook.";
  return note(speeds, from, " The bars and the labelled dot are estimates of the best case.");
}

function draw(fig) {
  const { device: name, own, runs, B, S, H, V } = fig.state();
  const device = fig.constants.published[name] ?? { ...own, source: "" };
  if (!device.peak) throw new Refusal("Nothing was measured. Choose a published device.");
  const shown = name in fig.constants.published ? [] : runs;
  const now = estimate(fig, device, fig.state());
  const same = shown.find((run) => run.S === B * S && run.H === H && run.V === V);
  const waiting = now.moving > now.computing;
  const time = (key, label, hue) => (
    { label, hue, value: now[key], text: amount(key, now[key], duration) }
  );
  return [
    h("p", {}, shape(["BS", "H"], [B * S, H]), " × ", shape(["H", "V"], [H, V])),
    roof(fig, device, now, shown),
    bars([
      time("moving", ["move ", amount("bytes", now.moved, bytes, "bytes")], MEMORY),
      time("computing", ["do ", amount("flops", now.work, flops, "FLOPs")], ARITHMETIC),
    ]),
    verdict(
      ["At ", amount("intensity", now.intensity, rounded), " FLOPs per byte the product is "],
      h("b", {}, waiting ? "memory-bound" : "compute-bound"),
      [", and takes at least ", amount("seconds", now.seconds, duration)],
      B * S > 1 ? `, or ${duration(now.seconds / (B * S))} for each token. ` : ". ",
      waiting && `The arithmetic is busy for ${percent(now.computing / now.moving)} of that. `,
      same && ["It was measured at ", amount("measured", same.seconds, duration), "."],
    ),
    provenance(device),
  ];
}

export default figure({ controls, draw });
