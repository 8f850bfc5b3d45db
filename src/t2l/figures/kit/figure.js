// The frame that every live figure shares: controls above, a drawing below, a message for bad input.
import { followAddress } from "./address.js";
import { create, h, patch } from "./dom.js";
import { shareBar } from "./links.js";
import { Refusal } from "../../ledger/js/errors.js";
import { createState } from "./state.js";
import { addTooltip } from "./tooltip.js";

const { requestAnimationFrame, ResizeObserver } = globalThis;
const nodes = (items) => [items].flat(Infinity).filter(Boolean);

/**
 * Make a figure from two functions of its state, both called again after every change.
 * `controls(fig)` and `draw(fig)` return elements; `draw` may throw a Refusal.
 */
export function figure({ controls = () => [], draw }) {
  function render({ model, el }) {
    const root = create(h("div", {
      class: `t2l-figure t2l-${model.get("_about").name}`,
      "data-lm-suppress-shortcuts": "true",
      onkeydown: (event) => event.stopPropagation(), // or JupyterLab takes the arrow keys
    }, [
      h("div", { class: "t2l-controls" }),
      h("p", { class: "t2l-message", role: "alert" }),
      h("div", { class: "t2l-stage" }),
      h("div", {}),
    ]));
    const [panel, message, stage, foot] = root.children;
    const hideTooltip = addTooltip(root);
    let afterPaint = () => {};

    function paint() {
      let [problem, picture] = [fig.problem(), []];
      try {
        if (!problem) picture = nodes(draw(fig));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        problem = error.message;
      }
      // Holding the height keeps the page still while a number is half typed.
      stage.style.minHeight = problem ? `${stage.offsetHeight}px` : "";
      if (problem) hideTooltip();
      message.textContent = problem || fig.local.notice || "";
      patch(stage, picture);
      patch(panel, nodes(controls(fig)));
      patch(foot, nodes(fig.linked.length > 0 && !problem && shareBar(fig)));
      afterPaint();
    }

    const [fig, stopListening] = createState(model, paint);
    const fit = () => {
      const width = stage.clientWidth || fig.width || 640; // Lab renders before it attaches
      if (width === fig.width) return;
      fig.width = width;
      root.classList.toggle("t2l-narrow", width < 520);
      paint();
    };
    el.replaceChildren(root);
    fit();
    const watcher = new ResizeObserver(([{ contentRect }]) => {
      if (Math.round(contentRect.width) !== fig.width) requestAnimationFrame(fit);
    });
    watcher.observe(stage);
    if (fig.onSite) afterPaint = followAddress(fig, root);
    return () => {
      watcher.disconnect();
      clearInterval(fig.local.playing);
      stopListening();
    };
  }
  return { render };
}
