// What the reward has learned: the inputs that matter, and how it depends on the one that is chosen.

import { $, el, redraw, showText } from "../dom.js";
import { chart } from "./chart.js";

const SLIGHT = 0.2; // of the greatest importance
const UNTOLD = { image: "Where in the picture is not worked out", text: "Which words is not worked out" };
const DOUBT = "This may be noise: the reward does not yet predict held-out answers clearly better than chance.";
let chosen = null;

/** To a tenth or so of the range that was tried, which is as well as it is known. */
function rounded(value, curve) {
  const digits = -Math.floor(Math.log10((curve.at(-1)[0] - curve[0][0]) / 10));
  return (Math.round(value * 10 ** digits) / 10 ** digits + 0).toLocaleString("en", { maximumFractionDigits: Math.min(20, Math.max(0, digits)) });
}

function verdict({ kind, direction, of, at, curve }) {
  if (!direction) return UNTOLD[kind] ?? "Which way depends on other inputs";
  if (kind === "choice") return `Best is “${at}”`;
  const near = rounded(at, curve);
  return {
    value: { higher: "Higher is better", lower: "Lower is better", best: `Best near ${near}`, worst: `Worst near ${near}` },
    change: { higher: "Rising is better", lower: "Falling is better", best: `Moving toward ${near} is better`, worst: `Moving away from ${near} is better` },
  }[of][direction];
}

/** Anything within `slight` of an average step counts as like one. */
function endingText({ worth, low, high }, slight, agreement) {
  if (low < -slight && high > slight) return "Some endings of an episode are better than an average step, and others worse.";
  if (Math.abs(worth) < slight) return "An episode's ending is worth about as much as an average step.";
  const by = `${Math.abs(worth).toPrecision(2)} ${worth > 0 ? "better" : "worse"}`;
  return `Once an episode has ended, each step is ${by} than an average one${agreement && ` (${agreement})`}.`;
}

function dependence(input, cover) {
  if (!input?.curve) return input && el("p", { className: "muted" }, `No one curve describes ${input.name}.`);
  const { name, kind, of, curve } = input, choice = kind === "choice";
  return chart({
    title: of === "change" ? `Reward for moving ${name}` : `Reward by ${name}`,
    note: `${of === "change" ? "A move earns the height at its end, less that at its start." : "Other inputs stay as they were."} ${choice ? "Lines are" : "The band is"} the ensemble's spread.`,
    points: choice ? curve.map(([, ...rest], n) => [n, ...rest]) : curve,
    names: choice ? curve.map(([value]) => value) : undefined,
    xLabel: name,
    cover: of === "change" ? [] : cover,
  });
}

export function showInputs(found) {
  const { inputs = [], total, members, ending, beats_chance } = found ?? {};
  const agreement = ({ agreeing }) => (members > 1 ? `${agreeing} of ${members} members agree` : "");
  const shown = inputs.find(({ name }) => name === chosen) ?? inputs.find(({ curve }) => curve) ?? inputs[0];
  const row = (input) =>
    el("button", { "aria-current": input === shown, onclick: () => ((chosen = input.name), showInputs(found)) },
      el("strong", {}, el("bdi", {}, input.name)),
      el("progress", { max: inputs[0].importance, value: input.importance, "aria-label": "Importance" }),
      el("span", {}, verdict(input)),
      el("small", {}, agreement(input)));
  const focused = [...$("inputs").children].indexOf(document.activeElement);
  redraw($("inputs"), [inputs, shown?.name], () => inputs.map(row));
  $("inputs").children[focused]?.focus({ preventScroll: true });
  const cover = inputs.flatMap(({ of, curve }) => (of === "value" ? curve.map(([, reward]) => reward) : []));
  redraw($("dependence"), [shown, cover], () => dependence(shown, cover));

  const doubted = inputs.length > 0 && beats_chance === false, rest = total - inputs.length;
  showText($("doubt"), doubted ? DOUBT : "");
  $("inputs").parentNode.classList.toggle("doubted", doubted);
  showText($("ending"), ending ? endingText(ending, SLIGHT * (inputs[0]?.importance ?? 1), agreement(ending)) : "");
  const others = rest === 1 ? "The other input does" : `The other ${rest?.toLocaleString("en")} inputs do`;
  showText($("unlisted"), !found ? "This fills in after the first answers."
    : !inputs.length ? "No input stands out from chance yet."
    : `${rest ? `${others} not stand out. ` : ""}Rewards are in standard deviations over the rated steps.`);
}
