import { subject } from "../subject.js";
import { clipName, optionRow } from "./options.js";

export const prompt = (k) => `Choose the ${k > 2 ? "best" : "better"} ${subject.one}.`;

export const describe = ({ best }, k) => (best === null ? "Equal" : `${clipName(best, k)} is ${k > 2 ? "best" : "better"}`);

export function build({ items, submit }) {
  const k = items.length;
  const options = items.map((_, best) => {
    const arrows = k === 2 ? [["ArrowLeft", "ArrowRight"][best]] : [];
    return [clipName(best, k), { best }, ...arrows, `${best + 1}`];
  });
  options.splice(k === 2 ? 1 : k, 0, ["Equal", { best: null }, "ArrowDown"]);
  return { ...optionRow(options, submit), pick: (best) => submit({ best }) };
}
