// Shows one query at a time: its clips, and the controls for its kind of answer.

import { $, el, video } from "./dom.js";
import * as kinds from "./kinds/index.js";
import { clipName } from "./kinds/options.js";
import { Player } from "./player.js";

export const player = new Player();

/** Starts to load a query's films, out of sight. */
export function prepare(query, onerror) {
  const card = { query, failed: false };
  const fail = () => card.failed || ((card.failed = true), onerror(card));
  card.videos = query.items.map((item, n) => video(item.film, clipName(n, query.items.length), { onerror: fail }));
  return card;
}

/** Browsers allow only so many players, and free them late. */
export function discard(card) {
  for (const each of card.videos) {
    each.onerror = null;
    each.removeAttribute("src");
    each.load();
  }
}

/** Returns the kind's { keys, repeats }. */
export function present({ query: { id, kind, items }, videos, previous }, submit) {
  const k = items.length;
  player.play(videos, items);
  const form = kinds[kind].build({ items, previous, player, submit: (answer) => submit({ kind, ...answer }) });
  const figures = videos.map((clip, index) => {
    const caption = (k > 2 || kinds[kind].numbered) && el("figcaption", {}, `${index + 1}`);
    return el("figure", form.pick ? { className: "pickable", onclick: () => form.pick(index) } : {}, clip, caption);
  });
  fill(figures, form.controls, { query: id, kind, clips: k });
  $("prompt").textContent = kinds[kind].prompt(k) + (previous ? ` Your answer was: ${describe(previous, k)}.` : "");
  return form;
}

export function presentText(text) {
  if ($("stage").textContent === text) return;
  player.play([], []);
  fill([el("p", { className: "card", role: "status" }, text)], [], { query: "", kind: "", clips: 0 });
  $("prompt").textContent = "";
}

export const describe = (answer, k) => (answer.kind === "skip" ? "Can't tell" : kinds[answer.kind].describe(answer, k));

function fill(shown, controls, data) {
  // Someone who tabs to a button stays on it from one query to the next.
  const focused = [...$("controls").querySelectorAll("button")].indexOf(document.activeElement);
  $("stage").replaceChildren(...shown);
  $("controls").replaceChildren(...controls);
  $("controls").querySelectorAll("button")[focused]?.focus();
  Object.assign($("stage").dataset, data);
}
