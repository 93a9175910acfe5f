"use strict";
// The data, units, and what all drawings share. Users' names reach the page only as text nodes.

const byId = (id) => document.getElementById(id);
const job = JSON.parse(byId("data").textContent);
const PALETTE = ["#2f74d0", "#e8792b", "#1fa37a", "#d4a90a", "#d65c9c", "#7a5cd6", "#cf4040", "#35b2cf"];
const OTHER_COLOUR = "#8b93a1";
const MIXED = 1;
const UNFINISHED = 2;

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const most = (items, value) => items.reduce((best, item) => Math.max(best, value(item)), 0);
const count = (value) => value.toLocaleString("en-US");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
const time = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; unit++) value /= step;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}

// Writes ascending ranks as "ranks 0-3, 7".
function rankList(ranks) {
  const runs = [];
  for (const rank of ranks) {
    if (runs.length && runs.at(-1)[1] === rank - 1) runs.at(-1)[1] = rank;
    else runs.push([rank, rank]);
  }
  const text = runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
  return `${ranks.length === 1 ? "rank" : "ranks"} ${text}`;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function coloured(className, colour, share) {
  const made = element("div", className);
  made.style.background = colour;
  if (share !== undefined) made.style.width = `${100 * (share || 0)}%`;
  return made;
}

// The first `textColumns` are aligned to the left.
function showTable(id, textColumns, heads, rows) {
  const row = (tag, cells) =>
    element("tr", "", ...cells.map((cell, index) => element(tag, index < textColumns ? "text" : "", cell)));
  const table = element("table", "", row("th", heads));
  rows.forEach((cells) => table.append(row("td", cells)));
  byId(id).replaceChildren(rows.length ? table : "None.");
}

// Gathers the rows that `rowsOf` gives for each rank into lists with equal keys.
function gather(rowsOf, keyOf) {
  const lists = new Map();
  for (const rank of job.ranks) {
    for (const row of rowsOf(rank)) {
      const key = JSON.stringify(keyOf(row));
      if (!lists.has(key)) lists.set(key, []);
      lists.get(key).push(row);
    }
  }
  return [...lists.values()];
}

for (const rank of job.ranks) {
  rank.calls = rank.calls.map(([name, count, time, longest]) =>
    ({ name: name || "other calls", count, time, longest, rank: rank.rank }));
  rank.subjects = rank.subjects.map(([kind, name, ranks, count, time]) => ({ kind, name, ranks, count, time }));
  rank.spans = rank.spans.map(([start, len, busy, count, call, subject, lane, flags]) =>
    ({ start, len, busy, count, call: rank.calls[call], subject: rank.subjects[subject], lane, flags }))
    .filter((span) => span.call);
}
const recordOf = new Map(job.ranks.map((rank) => [rank.rank, rank]));
const calls = gather((rank) => rank.calls, (call) => call.name)
  .map((parts) => ({ name: parts[0].name, time: sum(parts, (part) => part.time), parts }))
  .sort((one, other) => other.time - one.time);
const COLOURS = [...PALETTE, OTHER_COLOUR];
calls.forEach((call, place) => call.parts.forEach((part) => (part.shade = Math.min(place, PALETTE.length))));

function subjectName({ kind, name }) {
  if (!kind) return "all others";
  return name && kind === "communicator" ? name : name ? `${name} (${kind})` : `unnamed ${kind}`;
}

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Clears a canvas and gives it the screen's resolution.
function penFor(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function label(pen, text, x, y, align, colour = theme("faint")) {
  Object.assign(pen, { fillStyle: colour, textAlign: align, globalAlpha: 1 });
  pen.fillText(text, x, y);
}

// Every how many rows or columns of `pitch` pixels there is `room` for a label.
const labelStep = (pitch, room) => 2 ** Math.max(0, Math.ceil(Math.log2(room / pitch)));

// Marks round times along the bottom of a plot.
function timeAxis(pen, left, width, y, from, to) {
  const rough = Math.max(1, ((to - from) * 110) / width);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
  const [unit, name] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]].find(([unit]) => unit <= Math.max(to, 1));
  const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
  for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
    const x = left + ((tick - from) / (to - from)) * width;
    label(pen, `${(tick / unit).toFixed(digits)} ${name}`, x, y + 14, x > left + width - 30 ? "right" : "center");
    pen.fillRect(Math.round(x), y, 1, 5);
  }
}

// Shows what `describe` says of the point under the pointer.
function explain(canvas, describe) {
  const tip = byId("tip");
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  });
}

function keepDrawn(draw) {
  draw();
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
