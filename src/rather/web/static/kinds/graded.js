import { helpFor, optionRow } from "./options.js";

const OPTIONS = [
  ["Left much better", { grade: 2 }, "Shift+ArrowLeft", "1"],
  ["Left slightly", { grade: 1 }, "ArrowLeft", "2"],
  ["Equal", { grade: 0 }, "ArrowDown", "3"],
  ["Right slightly", { grade: -1 }, "ArrowRight", "4"],
  ["Right much better", { grade: -2 }, "Shift+ArrowRight", "5"],
];

export const prompt = () => "Which clip is better, and by how much?";

export const describe = ({ grade }) => OPTIONS[2 - grade][0];

export const help = () => helpFor(OPTIONS);

export const build = ({ submit }) => optionRow(OPTIONS, submit);
