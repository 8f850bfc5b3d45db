// On the site, what the reader has changed outlives a reload. The tab's history entry holds the
// changes to every figure, and the address names those that can be linked to.
import { say } from "../../text/js/messages.js";
import { accepts } from "./limits.js";
import { addressOf, partOf, readLink } from "./links.js";

const { history } = globalThis;

// Each figure's script has its own copy of this module, so they meet in one global.
const page = (globalThis.t2lPage ??= { changes: {}, parts: {}, views: {}, timer: undefined });

// What of `fig.local` goes with the changes to the other edition: see site/editions/switch.js.
const CARRIED = /^(following|sentence|answer\d+|\w+_unfolded)$/;

const save = (address) => history.replaceState({ figures: page.changes }, "", address);

/** The changes from before a reload, less any that a newer edition of the figure cannot take. */
function kept(fig) {
  const changes = Object.entries(history.state?.figures?.[fig.key] ?? {});
  return Object.fromEntries(changes.filter(([name, value]) => accepts(fig.limits, name, value)));
}

/** Restore the figure, and keep the address in step with it. Returns what to call after a paint. */
export function followAddress(fig, root) {
  const original = fig.ownState();
  let seen = original;
  const changedSince = (state) =>
    Object.entries(fig.ownState()).filter(([name, value]) => value !== state[name]);

  const note = () => {
    seen = fig.ownState();
    page.changes[fig.key] = Object.fromEntries(changedSince(original));
    if (fig.linked.length === 0) return;
    delete page.parts[fig.key];
    page.parts[fig.key] = partOf(fig);
  };

  let restoring = false;
  const restore = (changes, scroll) => {
    const link = readLink(fig);
    if (!link && Object.keys(changes).length === 0) return;
    restoring = true;
    fig.set({ ...changes, ...link?.values });
    fig.before = fig.state();
    const notice = link?.faults.length > 0 &&
      [say("Part of this link was ignored."), ...link.faults].join(" ");
    fig.remember(notice ? { notice } : {});
    restoring = false;
    note();
    if (scroll && link?.first) root.scrollIntoView({ block: "start", behavior: "instant" });
  };

  // After a reload the browser itself goes back to where the reader was.
  restore(kept(fig), !history.state?.figures);
  if (history.state?.views?.[fig.key]) fig.remember(history.state.views[fig.key]);
  page.views[fig.key] = () =>
    Object.fromEntries(Object.entries(fig.local).filter(([name]) => CARRIED.test(name)));
  globalThis.addEventListener("hashchange", () => {
    restore({}, true);
    save(); // a link to a heading starts a history entry, which is empty
  });
  globalThis.addEventListener("load", () => save()); // Sphinx empties the entry as a page loads

  return () => {
    if (restoring || changedSince(seen).length === 0) return;
    note();
    clearTimeout(page.timer); // browsers limit how often the address may change
    page.timer = setTimeout(() => {
      const parts = Object.values(page.parts).reverse(); // a link opens at the latest change
      save(parts.length > 0 ? addressOf(parts) : undefined);
    }, 200);
  };
}
