import { bar } from "../kit/bars.js";
import { button, slider } from "../kit/controls.js";
import { h, range } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { exact, percent, rounded } from "../../text/js/units.js";
import { amount, note, verdict } from "../kit/labels.js";

const [SHOWN, DRAWS] = [8, 20];
const total = (numbers) => numbers.reduce((sum, n) => sum + n, 0);
const visible = (token) => token.replaceAll(" ", "␣");
const fixed = (n) => n.toFixed(2).replace("-", "−");

/** The named tokens' probabilities. They sum to less than 1, since the rest take a share. */
function softmax({ logits, rest, T, shift }) {
  const weight = (logit) => Math.exp(((logit + shift) - (logits[0] + shift)) / T);
  const weights = logits.map(weight);
  const sum = total(weights) + total(rest.map(([logit, tokens]) => tokens * weight(logit)));
  return weights.map((w) => w / sum);
}

function sample(probabilities) {
  let left = Math.random();
  return probabilities.findIndex((p) => (left -= p) < 0);
}

const controls = (fig) => [
  slider(fig, "T", { label: "temperature", step: 0.05 }),
  slider(fig, "shift", { symbol: "", label: "add to every logit", step: 1 }),
];

function draws(fig, probabilities) {
  const { T, tokens } = fig.state();
  const again = () => fig.remember({ T, drawn: range(DRAWS).map(() => sample(probabilities)) });
  const drawn = fig.local.T === T ? fig.local.drawn : [];
  const one = (i) =>
    i < 0 ? h("i", {}, "rare") : h("span", { class: "t2l-code" }, visible(tokens[i]));
  return h("div", { class: "t2l-group t2l-draws", "aria-live": "polite" }, [
    button(`Draw ${DRAWS} tokens`, again),
    drawn.map(one),
  ]);
}

function draw(fig) {
  const { tokens, logits, rest, T, shift } = fig.state();
  const probabilities = softmax(fig.state());
  const top = logits.slice(0, SHOWN);
  const floor = top.at(-1) - 1;
  const others = tokens.length - top.length + total(rest.map(([, n]) => n));
  const othersShare = Math.max(0, 1 - total(probabilities.slice(0, SHOWN)));
  const row = (logit, i) => [
    h("span", { class: "t2l-code" }, visible(tokens[i])),
    amount(`logit${i}`, logit + shift, fixed),
    bar((logit - floor) / (top[0] - floor), "V"),
    amount(`p${i}`, probabilities[i], percent),
    bar(probabilities[i], "ink"),
  ];
  const titles = ["token", "logit", "probability"];
  const lead = top.length > 1 && [
    `The best token is ${fixed(top[0] - top[1])} ahead of the next, so it is e`,
    h("sup", {}, `${fixed(top[0] - top[1])} / ${T}`),
    ` = ${rounded(Math.exp((top[0] - top[1]) / T))} times as likely.`,
  ];
  return [
    h("div", { class: "t2l-ranking" }, [
      titles.map((title) => h("span", { class: "t2l-label" }, title)),
      top.map(row),
      others > 0 && [
        h("span", { class: "t2l-others" }, `${exact(others)} others together`),
        amount("others", othersShare, percent),
        bar(othersShare, "grey"),
      ],
    ]),
    lead && verdict(lead),
    draws(fig, probabilities),
    note(
      `␣ is a space. The logits' bars start at ${fixed(floor + shift)}. `,
      `“Rare” is any token outside the best ${tokens.length}.`,
    ),
  ];
}

export default figure({ controls, draw });
