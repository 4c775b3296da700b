// Elements and the wording of numbers. A string only ever becomes a text node, so data stays text.

export function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children.filter((child) => child != null));
  return made;
}

export const dim = (text) => element("p", "dim", text);

export function table(titles, rows) {
  const row = (name, cells) => element("tr", "", ...cells.map((cell) => element(name, "", cell)));
  return element("table", "", row("th", titles), ...rows.map((cells) => row("td", cells)));
}

export const count = (number) => (number == null ? "–" : Math.round(number).toLocaleString("en-US"));

export const rate = (number) => (number > 0 && number < 10 ? number.toFixed(1) : count(number));

export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

export function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${count(seconds / size)} ${unit}`;
}

export function clock(time, timeStyle = "medium") {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle, dateStyle: isToday ? undefined : "medium", hourCycle: "h23" });
}
