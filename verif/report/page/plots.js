// What all charts share.

// Draws at the width that the page gives it, so that text keeps its size. `draw` returns the shapes for a width.
function plot(label, height, draw) {
  const image = svg("svg", { role: "img", "aria-label": label, width: "100%", height });
  const holder = html("div.plot", {}, image);
  new ResizeObserver(([{ contentRect: { width } }]) => width > 0 && fill(image, draw(width))).observe(holder);
  return holder;
}

const scale = (low, high, start, end) => (value) => start + ((value - low) / (high - low)) * (end - start);

// The position among `count` things at which a fractional one falls, or the nearest.
const within = (count, place) => Math.min(Math.max(Math.floor(place), 0), count - 1);

// About `count` round numbers, from at most `low` to at least `high`. They are whole, and there are two or more.
function ticksOver(low, high, count) {
  const rough = Math.max((high - low) / count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const box = (selector, x, y, width, height, tip) =>
  svg(selector, { x, y, width, height }, tip && svg("title", {}, tip));

function gridLine(left, right, y, text, selector = "line.grid") {
  return [svg(selector, { x1: left, x2: right, y1: y, y2: y }), label(left - 8, y + 4, "end", text)];
}

// Each entry is the class of a swatch and its meaning.
const legend = (entries) =>
  html("p.legend", {}, entries.map(([kind, text]) => html("span", {}, html(`i.${kind}`), text)));

const figure = (title, ...children) => html("figure", {}, html("figcaption", {}, title), children);
