// The commands that the owner can run next.

import { $, el, redraw } from "./dom.js";

export function showCommands(commands) {
  const entries = Object.entries(commands);
  $("commands").hidden = !entries.length;
  redraw($("commands"), entries, () => entries.flatMap(([label, line]) => [el("dt", {}, label), el("dd", {}, el("code", {}, line))]));
}
