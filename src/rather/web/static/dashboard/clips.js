// The best, worst and most disputed clips, and one of them with its reward drawn under it.

import { named } from "../api.js";
import { $, el, looping, redraw, video } from "../dom.js";
import { chart } from "./chart.js";

const LISTS = { best: "Best by learned reward", worst: "Worst", disputed: "Most disputed by the ensemble" };
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
let chosen = null;

export function showClips(lists) {
  if (!lists) return redraw($("lists"), null, () => el("p", { className: "muted" }, "This fills in after the first answers."));
  const clips = Object.values(lists).flat();
  inspect(clips.find((clip) => clip.item === chosen?.item) ?? chosen ?? clips[0]);
  redraw($("lists"), lists, () => Object.entries(LISTS).flatMap(([name, title]) => [
    el("h3", {}, title),
    el("div", { className: "thumbnails" }, ...lists[name].map((clip, n) => thumbnail(clip, `${title}, number ${n + 1}`))),
  ]));
}

function thumbnail(clip, name) {
  const reward = mean(clip.reward).toFixed(2);
  const onclick = () => inspect((chosen = clip));
  return el("button", { onclick, "aria-label": `${name}: reward ${reward}` },
    clip.film && video(named(clip.film), "", { ...looping(), controls: false, "aria-hidden": true }), reward);
}

function inspect(clip) {
  redraw($("inspector"), clip, () => {
    const curve = chart({
      title: "Predicted reward, step by step",
      note: `The band is the ensemble's spread.${clip.padding ? ` The episode ends at step ${clip.steps}.` : ""}`,
      points: clip.reward.map((value, step) => [step, value, clip.spread[step]]),
      xLabel: "step",
    });
    if (!clip.film) return [el("p", { className: "muted" }, "This clip was never filmed."), curve];
    const film = video(named(clip.film), "The chosen clip", { ...looping(), controls: true });
    const follow = () => {
      curve.moveCursor(Math.min(film.currentTime * clip.steps_per_second, clip.reward.length - 1));
      if (film.isConnected) requestAnimationFrame(follow);
    };
    requestAnimationFrame(follow);
    return [film, curve];
  });
}
