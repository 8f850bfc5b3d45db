import { button } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { figure } from "../kit/figure.js";
import { say } from "../../text/js/messages.js";
import { exact } from "../../text/js/units.js";
import { prose } from "../kit/labels.js";
import { mark } from "./marking.js";

function answerBox(question, index, given, submit) {
  if (question.kind === "choice") {
    const choices = [question.answer, ...question.wrong.map(([choice]) => choice)].sort();
    const one = (choice) =>
      button(choice, () => submit(choice), { "aria-pressed": String(choice === given) });
    return h("div", { class: "t2l-group" }, choices.map(one));
  }
  const box = h("input", {
    name: `answer${index + 1}`,
    placeholder: question.kind === "shape"
      ? say("a shape: [2, 3, 4]")
      : say("a number, or 2*8*768"),
    autocomplete: "off",
    "aria-label": say("Your answer to question {n}", { n: index + 1 }),
    autocapitalize: "off",
    spellcheck: "false",
    enterkeyhint: "done",
    paint: (element) => element.defaultValue = given ?? "", // shown until the reader types
    onkeydown: ({ key, isComposing, keyCode, target }) => {
      // An input method takes Enter to accept its text. Safari marks that only by the code 229.
      if (key === "Enter" && !isComposing && keyCode !== 229) submit(target.value);
    },
  });
  const check = button(
    say("Check"),
    ({ currentTarget }) => submit(currentTarget.previousSibling.value),
  );
  return h("div", { class: "t2l-group" }, box, check);
}

function spelled({ kind, answer, unit }) {
  const number = kind === "int" ? exact(BigInt(answer)) : answer;
  return unit ? `${number}${unit === "%" ? "" : " "}${unit}` : number;
}

const stopBefore = (sentence) => /\p{Script=Han}/u.test(sentence) ? "。" : ". ";

/** The line under a question. It is there from the start, so that screen readers announce it. */
function status(result) {
  if (!result) return h("p", { role: "status" });
  const line = (kind, opening) =>
    h(
      "p",
      { role: "status", "data-result": kind },
      opening && h("b", {}, opening, " "),
      prose(result.message),
    );
  if (result.right === undefined) return line("unread");
  return result.right ? line("right", say("Right.")) : line("wrong", say("Not yet."));
}

function draw(fig) {
  const item = (question, index) => {
    // What was typed goes along to the other edition. A choice is worded in this one.
    const key = `${question.kind === "choice" ? "choice" : "answer"}${index}`;
    const given = fig.local[key];
    return h(
      "li",
      {},
      h("p", {}, prose(question.text)),
      answerBox(question, index, given, (text) => fig.remember({ [key]: text })),
      status(given !== undefined && mark(question, given)),
      h("details", {}, [
        h("summary", {}, say("Show the answer")),
        h("p", {}, h("b", {}, spelled(question), stopBefore(question.why)), prose(question.why)),
      ]),
    );
  };
  return h("ol", {}, fig.get("questions").map(item));
}

export default figure({ draw });
