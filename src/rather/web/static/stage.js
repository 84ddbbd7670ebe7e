// Shows one query at a time: its clips or replies, and the controls for its kind of answer.

import { $, el, video } from "./dom.js";
import * as kinds from "./kinds/index.js";
import { clipName } from "./kinds/options.js";
import { Player } from "./player.js";
import { subject } from "./subject.js";

export const player = new Player();

/** Starts to load a query's films, out of sight. */
export function prepare(query, onerror) {
  const card = { query, failed: false };
  const fail = () => card.failed || ((card.failed = true), onerror(card));
  card.videos = subject.text ? [] : query.items.map((item, n) => video(item.film, clipName(n, query.items.length), { onerror: fail }));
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
  player.play(videos, subject.text ? [] : items);
  const form = kinds[kind].build({ items, previous, player, submit: (answer) => submit({ kind, ...answer }) });
  const replies = () => items.map(({ text }) => el("div", { className: "reply", dir: "auto", tabIndex: 0 }, text));
  const figures = (subject.text ? replies() : videos).map((clip, index) => {
    const caption = (k > 2 || kinds[kind].numbered) && el("figcaption", {}, `${index + 1}`);
    return el("figure", form.pick ? { className: "pickable", onclick: () => getSelection().isCollapsed && form.pick(index) } : {}, clip, caption);
  });
  fill(figures, form.controls, { query: id, kind, clips: k }, items[0].prompt);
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

function showConversation(turns) {
  const line = ({ role, content }) => el("p", { dir: "auto" }, el("strong", {}, role), content);
  $("conversation").replaceChildren(...turns.map(line));
  $("conversation").hidden = !turns.length;
  $("conversation").scrollTop = $("conversation").scrollHeight; // the last turn is the one that is answered
}

function fill(shown, controls, data, conversation = []) {
  showConversation(conversation);
  // Someone who tabs to a button stays on it from one query to the next.
  const focused = [...$("controls").querySelectorAll("button")].indexOf(document.activeElement);
  $("stage").replaceChildren(...shown);
  $("controls").replaceChildren(...controls);
  $("controls").querySelectorAll("button")[focused]?.focus();
  Object.assign($("stage").dataset, data);
}
