import { memoryDrawing, owner, tensorDrawing } from "./cells.js";
import { addressOf, indexOf, isContiguous, stepsOf, walk } from "./steps.js";
import { button, choice, slider, stepper, toggle } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { amount, axis, note, prose, shape, verdict } from "../kit/labels.js";

const STORY = [
  "One row of `H` features for each token. Memory holds the rows one after another.",
  "Each token's row is cut into `Nh` slices. A view keeps the reading order, so memory is untouched.",
  "The slices regroup by head. Every head has every token, and still nothing has moved in memory: " +
  "two strides changed places.",
  "A copy puts each head's numbers side by side. Attention's result is a new tensor laid out like this.",
  "Back to one group for each token. Again only the strides change, so a token's slices lie far apart.",
  "No stride can join slices that lie apart, so `view` would fail here. `reshape` copies instead.",
];
const WITH_BUG = {
  2: "The shape is right, and the contents are wrong. A view keeps the reading order, so head 0 " +
    "took the first run of memory: all the features of the first tokens. Its rows are mislabelled.",
  3: "There is nothing to copy. Attention now compares these rows as if each were a token.",
  4: "The second wrong view undoes the first.",
  5: "Every number is back in its place, so a test of split and merge together passes.",
};
const LISTING = 256; // pixels, as in the style sheet
const HIDDEN = "With one token or one head there is nothing to swap. Here the bug cannot be seen.";

function controls(fig) {
  const colours = [["token", "token"], ["head", "head"]];
  return [
    slider(fig, "B", { label: "sequences" }),
    slider(fig, "S", { label: "tokens" }),
    slider(fig, "Nh", { label: "heads" }),
    slider(fig, "Dh", { label: "features each" }),
    h("div", { class: "t2l-row" }, [
      stepper(fig, "step", { pause: 2400 }),
      toggle(fig, "bug", { label: "The silent bug" }),
      choice(fig, "colour", { label: "Fill by", options: colours }),
    ]),
  ];
}

function listing(fig, steps) {
  const line = ({ code }, step) =>
    button(code, () => fig.set({ step }), {
      "data-choice": `step=${step}`,
      "aria-pressed": String(step === fig.get("step")),
      class: fig.get("bug") && (step === 2 || step === 4) && "t2l-faulty",
    });
  return h("div", { class: "t2l-listing" }, steps.map(line));
}

function stridesTable({ x }, index) {
  const row = (title, cell) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, title),
      x.axes.map((name, i) => h("td", {}, cell(name, i))),
    );
  return h("table", {}, [
    row("axis", (name) => axis(name)),
    row("size", (_, i) => amount(`size${i}`, x.shape[i])),
    row("stride", (_, i) => h("b", {}, amount(`stride${i}`, x.strides[i]))),
    row("ringed cell", (_, i) => index[i]),
  ]);
}

const caption = (title, ...rest) => h("p", { class: "t2l-caption" }, h("b", {}, title), " ", rest);

function draw(fig) {
  const state = fig.state();
  const { B, S, Nh, Dh, step, bug } = state;
  const steps = stepsOf(state);
  const { x, copied } = steps[step];
  const chosen = Math.min(fig.local.chosen ?? Nh * Dh + 1, B * S * Nh * Dh - 1);
  const focus = { chosen, choose: (value) => fig.remember({ chosen: value }) };
  const addresses = walk(x);
  const index = indexOf(x, addresses.indexOf(x.memory.indexOf(chosen)));
  const together = (_, n) => indexOf(x, n).slice(0, 2).every((place, i) => place === index[i]);
  const sum = index.map((place, i) => [i > 0 && " + ", axis(x.axes[i], place), `·${x.strides[i]}`]);
  const { word, head } = owner(state, chosen);
  const story = step > 1 && (S === 1 || Nh === 1) ? HIDDEN : bug && WITH_BUG[step] || STORY[step];
  const beside = fig.width >= 640;
  return [
    verdict(prose(story)),
    h("div", { class: beside ? "t2l-beside" : "t2l-above" }, [
      listing(fig, steps),
      h("div", {}, [
        caption("The tensor", shape(x.axes), " = ", shape(x.axes, x.shape)),
        tensorDrawing(state, steps, fig.width - (beside ? LISTING : 0), focus),
      ]),
    ]),
    caption(
      "Its memory.",
      copied ? `All ${x.memory.length} numbers were copied.` : "Nothing was copied.",
      isContiguous(x) ? " Contiguous." : " Not contiguous.",
    ),
    memoryDrawing(state, x, fig.width, focus, addresses.filter(together)),
    h("div", { class: "t2l-pair" }, [
      stridesTable(steps[step], index),
      h("p", {}, [
        `The ringed ${chosen} is a feature of “${word}”, meant for head ${head}. Its address is `,
        h("span", { class: "t2l-code" }, sum, " = ", amount("address", addressOf(x, index))),
        `. The hops above read x[${index.slice(0, 2).join(", ")}] in order.`,
      ]),
    ]),
    note(
      state.colour === "token"
        ? "Fill: its token. Stripe: its head. "
        : "Fill: its head. Stripe: its token. ",
      "Click a cell, or use the arrow keys, to follow another.",
    ),
  ];
}

export default figure({ controls, draw });
