// `fig`: what a figure's code sees of its model, the same in Jupyter and on the site.
import { fault, parse } from "./limits.js";

export function createState(model, redraw) {
  const about = model.get("_about");
  const typed = new Map(); // name -> {text, value, problem}: what stands in a number box
  const assets = new Map();
  const replies = new Map(); // a question's number -> what to call with its answer
  let standIns = {};
  const get = (name) => name in standIns ? standIns[name] : model.get(name);
  const traits = (read) => Object.fromEntries(about.traits.map((name) => [name, read(name)]));
  const snapshot = () => traits(get);
  let settled = snapshot();
  let writing = false;

  const write = (values) => {
    writing = true;
    for (const [name, value] of Object.entries(values)) {
      typed.delete(name);
      if (name in standIns) standIns[name] = value;
      else model.set(name, value);
    }
    writing = false;
    model.save_changes();
    fig.before = settled;
    fig.local.notice = undefined;
  };

  const fig = {
    name: about.name,
    /** The name in a link, which tells apart two figures of one class on a page. */
    key: model.place > 1 ? `${about.name}.${model.place}` : about.name,
    limits: about.limits,
    linked: about.linked,
    constants: about.constants,
    onSite: model.onSite === true,
    /** Pixels available to the drawing. */
    width: 0,
    /** The state before the latest change; a drag or a typed number counts as one change. */
    before: settled,
    /** State that belongs to this view alone, such as what the pointer is over. */
    local: {},
    get,
    state: snapshot,
    /** Show these values in place of some traits, which stay as they are. `{}` ends that. */
    standIn(values) {
      standIns = { ...values };
      typed.clear();
    },
    ownState: () => traits((name) => model.get(name)),
    /** Change traits as part of a gesture that `settle` ends. */
    slide(values) {
      write(values);
      redraw();
    },
    settle() {
      settled = snapshot();
    },
    /** Change traits, here and in Python. */
    set(values) {
      fig.settle();
      fig.slide(values);
      fig.settle();
    },
    remember(values) {
      Object.assign(fig.local, values);
      redraw();
    },
    /** Take the text of a number box. A bad value stays in the box, and never reaches Python. */
    type(name, text, limit, called) {
      const value = parse(limit, text);
      const problem = fault(called, limit, value);
      if (!problem) write({ [name]: value });
      typed.set(name, { text, problem });
      redraw();
    },
    typed: (name) => typed.get(name)?.text,
    refused: (name) => typed.get(name)?.problem !== undefined,
    problem: () => [...typed.values()].find(({ problem }) => problem)?.problem,
    /** Large data, fetched on first use: `{}` while on its way, then `{data}` or `{error}`. */
    asset(name) {
      if (!assets.has(name)) {
        assets.set(name, {});
        model.send({ asset: name });
      }
      return assets.get(name);
    },
    /** A promise of what the class's `_answer` says in the kernel: `{data}` or `{error}`. */
    ask: (question) =>
      new Promise((resolve) => {
        const number = Math.random(); // every view of the figure hears every reply
        replies.set(number, resolve);
        model.send({ number, question });
      }),
  };

  const listeners = about.traits.map((name) => [`change:${name}`, () => {
    if (writing) return;
    typed.delete(name);
    fig.before = settled;
    queueMicrotask(fig.settle); // traits that Python changes together are one change
    redraw();
  }]);
  listeners.push(["msg:custom", ({ asset, number, ...answer }) => {
    if (!asset) {
      replies.get(number)?.(answer);
      return replies.delete(number);
    }
    assets.set(asset, answer);
    redraw();
  }]);
  for (const [event, listener] of listeners) model.on(event, listener);
  return [fig, () => listeners.forEach(([event, listener]) => model.off(event, listener))];
}
