// What the subclasses of HeadFigure share: the four sizes' sliders, and their formulas' values.
import { slider } from "./controls.js";
import { evaluate } from "../../ledger/js/expressions.js";

const SIZES = { B: "sequences", S: "tokens in each", H: "features", V: "vocabulary" };

export const sizeSliders = (fig) =>
  Object.entries(SIZES).map(([name, label]) => slider(fig, name, { label }));

/** The named formula as a BigInt, at the figure's state with some `changes`. */
export const valueOf = (fig, name, changes = {}) =>
  evaluate(fig.constants.formulas[name], { ...fig.state(), ...changes });
