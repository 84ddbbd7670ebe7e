// A small line chart in SVG.

import { el } from "../dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [360, 190, 44, 14, 10, 36];
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Round ticks that cover the values, and the function from a value to its place between two pixels. */
function axis(values, from, to) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (low === high) [low, high] = [-1, 1].map((side) => low + side * Math.max(1, Math.abs(low) / 10));
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 2.5, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
  return { ticks, place: (value) => from + ((value / step - first) / (last - first)) * (to - from) };
}

const slots = (count, from, to) => ({ ticks: [...Array(count).keys()], place: (n) => from + ((n + 0.5) / count) * (to - from) });

/** Points are [x, y] or [x, y, spread]. A guide is a dashed line through points. `moveCursor(x)` marks an x.
 * With `names` for the x values 0, 1, …, the points stand apart. */
export function chart({ title, note, points, xLabel, names, guide = [], cover = [], dots = Boolean(names) || points.length < 3, empty = "Nothing to show yet." }) {
  const figure = el("figure", { className: "chart" }, el("h3", {}, title), el("p", {}, note));
  if (!points.length) {
    figure.append(el("p", {}, empty));
    return figure;
  }
  const edge = (sign) => points.map(([at, value, spread = 0]) => [at, value + sign * spread]);
  const band = [...edge(1), ...edge(-1).reverse()];
  const x = names ? slots(names.length, LEFT, WIDTH - RIGHT) : axis([...points, ...guide].map(([at]) => at), LEFT, WIDTH - RIGHT);
  const y = axis([...[...band, ...guide].map(([, value]) => value), ...cover], HEIGHT - BOTTOM, TOP);
  const path = (line) => line.map(([at, value]) => `${x.place(at)},${y.place(value)}`).join(" ");
  const text = (left, top, anchor, words) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  const cursor = svg("line", { class: "cursor", y1: TOP, y2: HEIGHT - BOTTOM, visibility: "hidden" });
  const label = names
    ? `${title}: ${points.map(([at, value]) => `${compact(value)} for ${names[at]}`).join(", ")}`
    : `${title}: from ${compact(points[0][1])} to ${compact(points.at(-1)[1])}, against ${xLabel}`;

  figure.append(svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    ...y.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y.place(tick), y2: y.place(tick) }),
      text(LEFT - 6, y.place(tick) + 4, "end", compact(tick)),
    ]),
    ...x.ticks.map((tick) => text(x.place(tick), HEIGHT - BOTTOM + 15, "middle", names?.[tick] ?? compact(tick))),
    text((WIDTH + LEFT - RIGHT) / 2, HEIGHT - 4, "middle", xLabel),
    svg("polyline", { class: "guide", points: path(guide) }),
    ...(names
      ? points.map(([at, value, spread]) => svg("polyline", { class: "curve", points: path([[at, value - spread], [at, value + spread]]) }))
      : [svg("polygon", { class: "band", points: path(band) }), svg("polyline", { class: "curve", points: path(points) })]),
    ...(dots ? points : []).map(([at, value]) => svg("circle", { class: "dot", cx: x.place(at), cy: y.place(value), r: 3.5 })),
    cursor));
  figure.moveCursor = (at) => {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x.place(at));
    cursor.setAttribute("visibility", "visible");
  };
  return figure;
}
