// The rater's earlier answers, each of which can be changed.

import { api } from "./api.js";
import { $, el, video } from "./dom.js";
import { describe } from "./stage.js";
import { subject } from "./subject.js";

const PAGE = 10;

export async function showHistory(owner, change, onerror) {
  let shown = 0;

  function entry({ query, answer, gold }) {
    const film = (item) => video(item.film, "", { preload: "metadata", "aria-hidden": true });
    const reminders = subject.text ? [el("q", {}, query.items[0].prompt.at(-1).content)] : query.items.map(film);
    const words = describe(answer, query.items.length);
    const onclick = () => {
      $("history").close();
      change(query, answer);
    };
    const onchange = ({ target }) => api("PUT", `/owner/gold/${query.id}`, { gold: target.checked }).catch(onerror);
    const goldBox = el("label", { title: "Put it to every rater, with your answer as the right one" },
      el("input", { type: "checkbox", checked: gold, onchange }), " Gold");
    return el("li", {}, ...reminders, el("span", {}, words), owner && answer.kind !== "skip" && goldBox,
      el("button", { onclick, "aria-label": `Change: ${words}` }, "Change"));
  }

  async function more() {
    const answers = await api("GET", `/history?limit=${PAGE}&offset=${shown}`);
    if (!shown) $("past").replaceChildren(answers.length ? "" : el("li", {}, "You have not answered anything yet."));
    shown += answers.length;
    $("past").append(...answers.map(entry));
    $("older").hidden = answers.length < PAGE;
  }

  $("older").onclick = () => more().catch(onerror);
  await more().then(() => $("history").showModal(), onerror);
}
