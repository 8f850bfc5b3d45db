// On the static site, a small stand-in for the widget model that Jupyter gives a figure.
import { say } from "../text/js/messages.js";
import { keepSteady } from "./steady.js";

const { document } = globalThis;
const assets = (globalThis.t2lAssets ??= {});

/** A script tag is the one way of loading data that also works from file://. */
function loadAsset(address, key, done) {
  const script = document.createElement("script");
  script.src = address;
  script.onload = () => done(assets[key]);
  script.onerror = () => done({ error: say("The data for this figure could not be loaded.") });
  document.head.append(script);
}

function standIn(state, place, folder) {
  const listeners = new Map();
  const emit = (event, ...details) => listeners.get(event)?.forEach((call) => call(...details));
  return {
    onSite: true,
    place, // among the page's figures of this class, from 1
    get: (name) => state[name],
    set(name, value) {
      if (state[name] === value) return;
      state[name] = value;
      emit(`change:${name}`);
    },
    save_changes() {},
    on: (event, call) => listeners.set(event, (listeners.get(event) ?? new Set()).add(call)),
    off: (event, call) => listeners.get(event)?.delete(call),
    send({ asset }) {
      const key = `${state._about.name}.${asset}`;
      const address = new URL(`${key}.js`, folder);
      loadAsset(address, key, (answer) => emit("msg:custom", { ...answer, asset }));
    },
  };
}

/** Render `figure` into each of its host elements on this page. */
export function mount(figure, about) {
  const folder = document.currentScript.src;
  const hosts = document.querySelectorAll(`[data-t2l-figure="${about.name}"]`);
  for (const [index, el] of hosts.entries()) {
    const state = { ...JSON.parse(el.dataset.state), ...JSON.parse(el.dataset.measured) };
    figure.render({ model: standIn({ ...state, _about: about }, index + 1, folder), el });
    keepSteady(el);
  }
}
