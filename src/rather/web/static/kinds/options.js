// A row of buttons, each of which is a whole answer.

import { button, el } from "../dom.js";
import { subject } from "../subject.js";

const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowDown: "↓" };

export const clipName = (index, k) => (k === 1 ? subject.title : k === 2 ? ["Left", "Right"][index] : `${subject.title} ${index + 1}`);

/** Options are [label, answer, ...keys]. */
export function optionRow(options, submit) {
  const buttons = options.map(([label, answer, key]) => {
    const hint = key.replace(/Arrow\w+/, (name) => ARROWS[name]).replace("Shift+", "⇧");
    return button(label, hint, () => submit(answer), { "aria-keyshortcuts": key });
  });
  const keys = options.flatMap(([, answer, ...names]) => names.map((name) => [name, () => submit(answer)]));
  return { controls: [el("div", { className: "answers" }, ...buttons)], keys: Object.fromEntries(keys) };
}
