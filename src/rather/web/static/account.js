// What the answers say of the agent. The server tells only the owner.

import { el, redraw } from "./dom.js";

export function showAccount(node, account) {
  node.hidden = !account;
  node.dataset.better = account?.better ?? "";
  redraw(node, account?.sentences ?? [], (sentences) => sentences.map((text) => el("p", {}, text)));
}
