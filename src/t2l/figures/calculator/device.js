// What the two plans share: the model, the GPUs, B and S, and the command that holds them.
import { picker } from "./models.js";
import { logStops, menu, numberBox, slider } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { say, toSay } from "../../text/js/messages.js";
import { bytes, exact } from "../../text/js/units.js";
import { peak } from "../../ledger/js/plans/gpus.js";

// The reader's own figures: each trait's unit, its size, and the name of its box.
const OWN = {
  memory: ["GiB", 2 ** 30, toSay("Memory, GiB")],
  bandwidth: ["GB/s", 1e9, toSay("Bandwidth, GB/s")],
  flops: ["TFLOP/s", 1e12, toSay("16-bit TFLOP/s")],
};

/** A number box under its label. */
export const labelledBox = (fig, name, label, options) =>
  h("label", { class: "t2l-box" }, [
    h("span", { class: "t2l-label" }, label),
    numberBox(fig, name, { called: `“${label}”`, ...options }),
  ]);

/** Training has no use for the bandwidth. */
const figuresOf = (fig) =>
  Object.keys(OWN).filter((name) => name !== "bandwidth" || fig.get("view") === "serve");

const knownFigures = (fig) =>
  figuresOf(fig).filter((name) => name === "memory" || fig.get(name) >= fig.constants.least_rate);

/** The GPU, as options of a plan. */
export function deviceOptions(fig) {
  if (fig.get("gpu") !== "custom") return { gpu: fig.get("gpu") };
  const whole = (name) => name === "memory" ? Math.floor : Math.round;
  const entry = (name) => [name, whole(name)(fig.get(name) * OWN[name][1])];
  return Object.fromEntries(knownFigures(fig).map(entry));
}

function gpuPicker(fig, count) {
  const { gpus } = fig.constants.spec.serve;
  const chosen = gpus.find(({ name }) => name === fig.get("gpu"));
  const options = [...gpus.map(({ name }) => [name, name]), ["custom", say("Your own figures")]];
  const figures = chosen
    ? h(
      "div",
      { class: "t2l-label t2l-published" },
      say("Each has {memory}, {bandwidth} GB/s and {flops} TFLOP/s.", {
        memory: bytes(chosen.memory_bytes),
        bandwidth: exact(chosen.bandwidth / 1e9),
        flops: exact(peak(chosen) / 1e12),
      }),
    )
    : h(
      "div",
      { class: "t2l-own" },
      figuresOf(fig).map((name) => labelledBox(fig, name, say(OWN[name][2]))),
    );
  return h("div", { class: "t2l-picker t2l-gpus" }, [
    h("div", { class: "t2l-group" }, [
      menu(fig, "gpu", { label: say("GPU"), options }),
      "×",
      numberBox(fig, count, { called: say("Number of GPUs"), "aria-label": say("Number of GPUs") }),
    ]),
    figures,
  ]);
}

/** `count` is the trait for the number of GPUs, and `batch` says what B counts. */
export const commonControls = (fig, count, batch) => [
  h("div", { class: "t2l-wide t2l-pair" }, picker(fig, "model"), gpuPicker(fig, count)),
  h("div", { class: "t2l-wide t2l-sizes" }, [
    slider(fig, "B", { label: batch, stops: logStops(1, 4096) }),
    slider(fig, "S", { label: say("tokens in each"), stops: logStops(1, 2 ** 20) }),
  ]),
];

/** The command for the plan on show, in pieces. It has the traits `names` that are not as usual. */
export function commandFor(fig, names) {
  const { view, model, B, S, gpu } = fig.state();
  const usual = { ...fig.constants.defaults, dtype: "bf16" };
  const flag = (name) => {
    const option = `--${name.replaceAll("_", "-")}`;
    return fig.get(name) === true ? option : `${option} ${fig.get(name)}`;
  };
  const device = gpu === "custom"
    ? knownFigures(fig).map((name) => flag(name) + OWN[name][0])
    : [gpu.includes(" ") ? `--gpu "${gpu}"` : flag("gpu")];
  return [
    `t2l plan ${view}`,
    model === "custom" ? "config.json" : model,
    `-B ${B}`,
    `-S ${S}`,
    ...device,
    ...names.filter((name) => fig.get(name) !== usual[name]).map(flag),
  ];
}
