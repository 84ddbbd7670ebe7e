// The table of raters, and the owner's controls over them.

import { api } from "../api.js";
import { $, el, redraw, showText } from "../dom.js";

const FLAGS = { random: "seems random", inverted: "seems inverted" };
const COLUMNS = {
  Rater: "",
  Answers: "",
  Weight: "How much the reward model trusts this rater, from held-out predictions",
  Agreement: "With other raters, on shared queries",
  Gold: "Agreement with your answers to gold questions",
  "Chose left": "Sides are random, so far from 50% is a bias",
  Pace: "Median time for an answer",
  Controls: "",
};

const share = (part) => (part?.answers ? `${Math.round(100 * part.value)}% of ${part.answers}` : "–");

export function setUpRaters(refresh) {
  async function act(method, path, body) {
    try {
      const reply = await api(method, `/owner${path}`, body);
      showText($("problem"), "");
      await refresh();
      return reply;
    } catch (error) {
      showText($("problem"), error.message);
    }
  }

  $("invite").onsubmit = async (event) => {
    event.preventDefault();
    const name = $("name").value.trim();
    const invite = await act("POST", "/invites", { name });
    if (!invite) return;
    $("link-label").textContent = `Send this to ${name}. It is shown only once.`;
    $("link-box").hidden = false;
    $("link").value = new URL(invite.link, location.href);
    $("link").select();
    $("name").value = "";
  };

  function row(rater) {
    const { name, excluded, flag, weight, seconds } = rater;
    const control = (verb, ...request) => el("button", { onclick: () => act(...request), "aria-label": `${verb} ${name}` }, verb);
    const cell = (...content) => el("td", {}, ...content);
    return el("tr", { className: excluded ? "excluded" : "" },
      el("th", { scope: "row" }, name),
      cell(`${rater.answered}`),
      cell(excluded ? "excluded" : (weight?.toFixed(2) ?? "–"), !excluded && flag && el("span", { className: "flag" }, ` ${FLAGS[flag]}`)),
      ...[rater.agreement, rater.gold, rater.left].map((part) => cell(share(part))),
      cell(seconds == null ? "–" : `${seconds.toFixed(1)} s`),
      cell(control(excluded ? "Include" : "Exclude", "PUT", "/exclusions", { name, excluded: !excluded }),
        rater.invited && name !== "owner" && control("Revoke", "POST", "/revocations", { name })));
  }

  return ({ raters, alpha }) => {
    $("alpha").textContent = alpha === null
      ? "Agreement appears once two raters have answered the same queries. Mark gold questions in your History."
      : `Krippendorff's alpha is ${alpha.toFixed(2)}, where 1 is full agreement and 0 is chance.`;
    const focused = $("raters").contains(document.activeElement) && [...$("raters").querySelectorAll("button")].indexOf(document.activeElement);
    const heads = Object.entries(COLUMNS).map(([name, title]) => el("th", { scope: "col", title }, name));
    redraw($("raters"), raters, () => el("table", {}, el("thead", {}, el("tr", {}, ...heads)), el("tbody", {}, ...raters.map(row))));
    $("raters").querySelectorAll("button")[focused]?.focus();
  };
}
