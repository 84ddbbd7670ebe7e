// The owner's dashboard.

import { api } from "../api.js";
import { $, el, looping, redraw, setUpTheme, showNotices, showText, sleep, video } from "../dom.js";
import { setSubject, subject } from "../subject.js";
import { chart } from "./chart.js";
import { showClips } from "./clips.js";
import { setUpRaters } from "./raters.js";

const POLL = 2000;
const FILMS = 8;

function charts({ metrics, labels_over_time, model }) {
  const series = (...names) => metrics.filter((row) => names[1] in row).map((row) => names.map((name) => row[name]));
  const accuracy = series("labels", "reward/accuracy");
  return [
    {
      title: "Return on the environment's reward",
      note: "In training. A taught agent never sees it.",
      points: series("step", "episode/true_return"),
      xLabel: "steps",
    },
    {
      title: "Predicted reward",
      note: "A step of recent play, with the ensemble's spread.",
      points: series("step", "reward/predicted", "reward/spread"),
      xLabel: "steps",
    },
    { title: "Episode length", note: "Of training episodes.", points: series("step", "episode/length"), xLabel: "steps", cover: [0] },
    {
      title: "Labels over time",
      note: "From all raters.",
      points: labels_over_time.map(({ seconds, labels }) => [seconds / 60, labels]),
      xLabel: "minutes since the first",
      cover: [0],
    },
    {
      title: `Held-out accuracy${model?.accuracy != null ? `: ${Math.round(100 * model.accuracy)}%` : ""}`,
      note: "On answers that a member did not train on.",
      points: accuracy,
      xLabel: "labels",
      guide: accuracy.map(([labels]) => [labels, 0.5]),
      cover: [0, 1],
    },
    {
      title: "Calibration",
      note: "Share right. Below the dashes is too sure.",
      points: model?.calibration.map((band) => [band.confidence, band.accuracy]) ?? [],
      xLabel: "confidence",
      guide: [[0.5, 0.5], [1, 1]],
      dots: true,
    },
  ];
}

function showFilms(films) {
  const count = Math.min(FILMS, films.length);
  const evenly = Array.from({ length: count }, (_, n) => films[Math.round((n * (films.length - 1)) / (count - 1 || 1))]);
  const figure = ({ step, film }) => {
    const caption = `${step.toLocaleString("en")} steps`;
    return el("figure", {}, video(film, `The agent after ${caption}`, looping()), el("figcaption", {}, caption));
  };
  redraw($("films"), evenly, () => (count ? evenly.map(figure) : el("p", { className: "muted" }, "Films are made while people answer.")));
}

async function refresh() {
  try {
    const [data, progress, brief] = await Promise.all(["/owner/dashboard", "/progress?page=open", "/brief"].map((path) => api("GET", path)));
    setSubject(brief);
    const steps = subject.text ? "" : `, ${progress.steps.toLocaleString("en")} of ${progress.total_steps.toLocaleString("en")} steps`;
    const unlikely = data.model?.left_out ? ` (the last fit left out ${data.model.left_out} as unlikely)` : "";
    $("summary").textContent = `${progress.labels} answers${unlikely}${steps}${progress.finished ? ", finished" : ""}`;
    showNotices($("notices"), progress.notices);
    redraw($("charts"), charts(data), (all) => all.map((each) => el("div", { className: "card" }, chart(each))));
    showRaters(data);
    showClips(data.model?.clips);
    showFilms(data.films);
    showText($("connection"), "");
  } catch (error) {
    if (error.status === undefined) throw error;
    showText($("connection"), error.status ? error.message : "The server has stopped. `rather label` on the run folder serves this page again.");
  }
}

setUpTheme();
const showRaters = setUpRaters(refresh);
for (;;) {
  await refresh();
  await sleep(POLL);
}
