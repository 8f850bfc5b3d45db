// A figure's state as the fragment of a page's address: #FlowExplorer?v=1&B=4&S=8
// Several figures are joined by ";", and the second figure of a class on its page is "Name.2".
// A fragment is never sent to a server.
import { say } from "../../text/js/messages.js";
import { h } from "./dom.js";
import { button } from "./controls.js";
import { fault, parse } from "./limits.js";

const VERSION = "1";
const spell = (value) => typeof value === "object" ? JSON.stringify(value) : String(value);

/** This figure's part of a fragment. */
export function partOf(fig) {
  const pairs = fig.linked.map((name) => [name, spell(fig.get(name))]);
  return `${fig.key}?${new URLSearchParams([["v", VERSION], ...pairs])}`;
}

export const addressOf = (parts) => `${location.href.split("#")[0]}#${parts.join(";")}`;

/** What the address asks of this figure: `{values, faults, first}`, or else undefined. */
export function readLink(fig) {
  const prefix = `${fig.key}?`;
  const parts = location.hash.slice(1).split(/;(?=[A-Z]\w*(?:\.\d+)?\?v=)/);
  const part = parts.find((one) => one.startsWith(prefix));
  if (!part || fig.linked.length === 0) return undefined;
  const query = new URLSearchParams(part.slice(prefix.length));
  const first = part === parts[0];
  const [values, faults] = [{}, []];
  if ((query.get("v") ?? VERSION) !== VERSION) {
    return { values, faults: [say("It was made by a newer edition of this book.")], first };
  }
  for (const name of fig.linked.filter((name) => query.has(name))) {
    const value = parse(fig.limits[name], query.get(name));
    const problem = fault(name, fig.limits[name], value);
    if (problem) faults.push(problem);
    else values[name] = value;
  }
  return { values, faults, first };
}

/** A notebook has no address, so there the same button gives the call that rebuilds the figure. */
function callTo(fig) {
  const python = (value) => {
    if (typeof value === "boolean") return value ? "True" : "False";
    if (value === null) return "None";
    if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
    if (typeof value !== "object") return JSON.stringify(value);
    const items = Object.entries(value).map(([key, item]) => `${python(key)}: ${python(item)}`);
    return `{${items.join(", ")}}`;
  };
  return `${fig.name}(${fig.linked.map((name) => `${name}=${python(fig.get(name))}`).join(", ")})`;
}

export function shareBar(fig) {
  const label = fig.onSite ? say("Copy link") : say("Copy as Python");
  const view = () => fig.onSite ? addressOf([partOf(fig)]) : callTo(fig);
  const copy = async () => {
    const text = view();
    fig.remember({ shared: text, copied: "" });
    try {
      await navigator.clipboard.writeText(text); // a page served by plain http has no clipboard
      fig.remember({ copied: say("Copied") });
    } catch {
      fig.remember({ copied: say("The browser refused to copy it. Copy it from this box.") });
    }
  };
  const { shared } = fig.local;
  const box = { name: "link", readonly: true, value: shared, "aria-label": say("This view") };
  const shown = shared !== undefined && shared === view();
  return h("div", { class: "t2l-share" }, [
    button(label, copy),
    h("span", { "aria-live": "polite" }, shown && fig.local.copied),
    shown && h("input", { ...box, onfocus: ({ target }) => target.select() }),
  ]);
}
