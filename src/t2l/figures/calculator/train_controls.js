// The options of a training plan. Those that most often decide whether it fits come first.
import { commonControls, labelledBox } from "./device.js";
import { fold } from "./parts.js";
import { choice, menu, toggle } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { plainSigns, typedNumber } from "../kit/typed.js";
import { say, toSay } from "../../text/js/messages.js";
import { count, exact } from "../../text/js/units.js";

const STAGES = [
  toSay("Off: divide nothing"),
  toSay("1: optimiser state"),
  toSay("2: gradients too"),
  toSay("3: weights too"),
];
const TARGETS = { all: toSay("All linear layers"), qv: toSay("Queries and values") };
const SUFFIXES = { K: 1024, M: 1e6, B: 1e9, G: 1e9, T: 1e12 }; // as in cli/counts.py

function loraSwitch(fig) {
  const usual = fig.constants.spec.train.remedies.find(({ name }) => name === "lora").changes.lora;
  const onchange = ({ target }) => {
    fig.local.rank = fig.get("lora") || fig.local.rank || usual;
    fig.set({ lora: target.checked ? fig.local.rank : 0 });
  };
  const box = { type: "checkbox", name: "use_lora", checked: fig.get("lora") > 0, onchange };
  return h("label", { class: "t2l-group" }, h("input", box), say("LoRA"));
}

/** A count such as 15T is written out as soon as its letter is typed. */
function tokensBox(fig) {
  const label = say("Tokens to train on, such as 50M or 15T");
  const take = (text) => {
    const [, digits, letter] = /^(.+?)\s*([KMBGT])\s*$/i.exec(plainSigns(text)) ?? [];
    const n = letter ? Math.round(typedNumber(digits) * SUFFIXES[letter.toUpperCase()]) : NaN;
    fig.type("tokens", Number.isFinite(n) ? exact(n) : text, fig.limits.tokens, `“${label}”`);
  };
  const value = fig.typed("tokens") ?? exact(fig.get("tokens"));
  return labelledBox(fig, "tokens", label, { take, value, inputmode: "text" });
}

/** What is set behind the fold, so that nothing unseen changes the answer. */
function inForce({ dtype, mixed, padded, zero, lora, lora_targets, tokens }) {
  return [
    dtype !== "bf16" && dtype,
    mixed && say("Mixed precision"),
    padded && say("Padded or packed batches"),
    zero > 0 && say("ZeRO stage {n}", { n: zero }),
    lora > 0 && say("Rank {n}", { n: exact(lora) }),
    lora > 0 && lora_targets !== "all" && say(TARGETS[lora_targets]),
    tokens > 0 && say("{n} tokens to train on", { n: count(tokens) }),
  ].filter(Boolean).map((text) => [" ", h("span", { class: "t2l-set" }, text)]);
}

function moreOptions(fig) {
  const { dtypes, lora_targets } = fig.constants.spec.train;
  const row = (...inside) => h("div", { class: "t2l-row" }, inside);
  return h("div", { class: "t2l-more" }, [
    row(
      choice(fig, "dtype", { label: say("Format"), options: dtypes.map((one) => [one, one]) }),
      toggle(fig, "mixed", { label: say("Mixed precision") }),
      toggle(fig, "padded", { label: say("Padded or packed batches") }),
    ),
    row(
      menu(fig, "zero", { label: say("ZeRO"), options: STAGES.map((text, n) => [n, say(text)]) }),
      fig.get("lora") > 0 && [
        labelledBox(fig, "lora", say("LoRA's rank"), { limit: { ...fig.limits.lora, min: 1 } }),
        menu(fig, "lora_targets", {
          label: say("Adapters on"),
          options: lora_targets.map((name) => [name, say(TARGETS[name])]),
        }),
      ],
    ),
    row(
      tokensBox(fig),
      fig.get("tokens") > 0 && labelledBox(fig, "mfu", say("MFU, from 0 to 1"), { step: 0.05 }),
    ),
  ]);
}

export const trainControls = (fig) => [
  commonControls(fig, "gpus", say("on each GPU")),
  h("div", { class: "t2l-row t2l-switches" }, [
    loraSwitch(fig),
    toggle(fig, "checkpointing", { label: say("Checkpointing") }),
    toggle(fig, "chunked_loss", { label: say("Chunked loss") }),
  ]),
  h(
    "div",
    { class: "t2l-wide" },
    fold(fig, "options", [say("More options"), inForce(fig.state())], moreOptions(fig)),
  ),
];
