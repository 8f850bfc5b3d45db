// A figure whose refusals come with a button for each value that they suggest.
import { button } from "./controls.js";
import { create, h, patch } from "./dom.js";
import { figure } from "./figure.js";
import { fault } from "./limits.js";

/** Whether the figure has every trait that the cure sets, and would accept its values. */
const possible = (fig, { values }) =>
  Object.entries(values).every(([name, value]) =>
    name in fig.limits && !fault(name, fig.limits[name], value)
  );

/** As `figure`, with the cures of a Refusal under its message. */
export function figureWithCures({ controls, draw }) {
  function render(view) {
    const row = create(h("div", { class: "t2l-group t2l-cures" }));
    const offer = (fig, { label, values }) =>
      button(label, () => {
        fig.set(values);
        // The button is gone now. A slider takes the focus without opening a phone's keyboard.
        const [name] = Object.keys(values);
        view.el.querySelector(`[data-slider="${name}"], [name="${name}"]`)?.focus();
      });
    let cures = [];
    const stop = figure({
      draw(fig) {
        try {
          return draw(fig);
        } catch (error) {
          cures = error.cures ?? [];
          throw error;
        }
      },
      // This runs after `draw`, and also when a bad number keeps `draw` from running.
      controls(fig) {
        patch(row, cures.filter((cure) => possible(fig, cure)).map((cure) => offer(fig, cure)));
        cures = [];
        return controls(fig);
      },
    }).render(view);
    view.el.querySelector(".t2l-message").after(row);
    return stop;
  }
  return { render };
}
