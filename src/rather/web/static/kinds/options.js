// A row of buttons, each of which is a whole answer.

import { button, el } from "../dom.js";
import { subject } from "../subject.js";

const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowDown: "↓" };
const hint = (key) => key.replace(/Arrow\w+/, (name) => ARROWS[name]).replace("Shift+", "⇧");

/** Replies go by number, because a phone puts them one above another. */
export function clipName(index, k) {
  if (k === 1) return subject.title;
  return k === 2 && !subject.text ? ["Left", "Right"][index] : `${subject.title} ${index + 1}`;
}

export const helpFor = (options) => options.map(([label, , ...keys]) => [label, ...keys.map(hint)]);

/** Options are [label, answer, ...keys]. */
export function optionRow(options, submit) {
  const buttons = options.map(([label, answer, key]) => button(label, hint(key), () => submit(answer), { "aria-keyshortcuts": key }));
  const keys = options.flatMap(([, answer, ...names]) => names.map((name) => [name, () => submit(answer)]));
  return { controls: [el("div", { className: "answers" }, ...buttons)], keys: Object.fromEntries(keys) };
}
