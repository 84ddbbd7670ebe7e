import { subject } from "../subject.js";
import { clipName, helpFor, optionRow } from "./options.js";

export const prompt = (k) => `Choose the ${k > 2 ? "best" : "better"} ${subject.one}.`;

export const describe = ({ best }, k) => (best === null ? "Equal" : `${clipName(best, k)} is ${k > 2 ? "best" : "better"}`);

export const help = (k) => helpFor(options(k));

export const build = ({ items, submit }) => ({ ...optionRow(options(items.length), submit), pick: (best) => submit({ best }) });

function options(k) {
  const arrows = k === 2 ? [["ArrowLeft"], ["ArrowRight"]] : [];
  const all = Array.from({ length: k }, (_, best) => [clipName(best, k), { best }, ...(arrows[best] ?? []), `${best + 1}`]);
  const down = subject.text ? [] : ["ArrowDown"]; // a reader scrolls with it
  all.splice(k === 2 ? 1 : k, 0, ["Equal", { best: null }, ...down, "="]);
  return all;
}
