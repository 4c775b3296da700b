// Charts, drawn on a square of 100 that stretches to its card.

import { clock, count, element, percent } from "./text.js";

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function frame(title, remark, start, shapes) {
  const ends = (className, left, right) => element("div", `ends ${className}`, left, element("span", "dim", right));
  const attributes = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title };
  return element(
    "div",
    "card",
    ends("", element("h3", "", title), remark),
    shape("svg", attributes, ...shapes),
    ends("dim", start, "now"),
  );
}

// Each point is a time and a value.
export function lineChart(title, points, spell) {
  if (points.length < 2) return frame(title, "", "", []);
  const [start, end] = [points[0][0], points.at(-1)[0]];
  const peak = Math.max(...points.map(([, value]) => value));
  const place = ([time, value]) => `${(100 * (time - start)) / (end - start)},${98 - (96 * value) / (peak || 1)}`;
  const line = points.map(place).join(" ");
  const shapes = [shape("polygon", { points: `0,100 ${line} 100,100` }), shape("polyline", { points: line })];
  return frame(title, `peak ${spell(peak)}`, clock(start), shapes);
}

export function barChart({ title, start, minutes_per_bar: minutes, loaded, rejected }) {
  const peak = Math.max(1, ...loaded.map((rows, bar) => rows + rejected[bar]));
  const [step, height] = [100 / loaded.length, (rows) => rows && Math.max(2, (96 * rows) / peak)];
  const bars = loaded.map((rows, bar) => {
    const [x, width, good, bad] = [bar * step, 0.8 * step, height(rows), height(rejected[bar])];
    const time = clock(Date.parse(start) + bar * minutes * 60000, "short");
    return shape(
      "g",
      {},
      shape("title", {}, `${time}: ${count(rows)} loaded, ${count(rejected[bar])} rejected`),
      shape("rect", { x, width, y: 100 - good, height: good }),
      shape("rect", { x, width, y: 100 - good - bad, height: bad, class: "bad" }),
    );
  });
  const sum = (all) => count(all.reduce((a, b) => a + b, 0));
  return frame(title, `${sum(loaded)} loaded, ${sum(rejected)} rejected`, clock(start, "short"), bars);
}

export function shareBar(label, share, figure = percent(share)) {
  const bar = element("div", "share", label, element("span", "", figure));
  bar.style.setProperty("--share", `${100 * share}%`);
  return bar;
}
