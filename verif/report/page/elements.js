// Elements, and the text in them. A string only ever becomes a text node or the value of an attribute.

// Characters that show nothing, or that reorder the text around them.
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu;

function visible(text) {
  return text.replace(INVISIBLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

// Names differ at either end, so the middle goes.
function shortened(text, limit) {
  if (text.length <= limit) return text;
  const start = text.slice(0, Math.ceil(limit / 2) - 1);
  return `${start}…${text.slice(-Math.floor(limit / 2))}`.replace(/\p{Surrogate}/gu, "");
}

// Children may be nested in arrays. Those that are false, null or undefined are left out.
function fill(element, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) content.append(child instanceof Node ? child : visible(String(child)));
  }
  element.replaceChildren(content);
  return element;
}

// `selector` is a tag and its classes, such as "p.note". A function among the attributes listens to that event.
function elementIn(namespace, selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

const html = (...parts) => elementIn("http://www.w3.org/1999/xhtml", ...parts);
const svg = (...parts) => elementIn("http://www.w3.org/2000/svg", ...parts);

// JSON has strings for what is not finite.
const NOT_FINITE = { inf: Infinity, "-inf": -Infinity };
const numberOf = (value) => NOT_FINITE[value] ?? Number(value);

function numberText(value, digits = 3) {
  const x = numberOf(value);
  const rounded = Number(x.toPrecision(digits));
  const isPlain = x === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 10 ** Math.max(digits, 5));
  const text = isPlain ? String(rounded) : rounded.toExponential();
  return text.replace("e+", "e").replace("Infinity", "∞").replaceAll("-", "−");
}

function decibelText(value) {
  const x = numberOf(value);
  if (x === Infinity) return "exact";
  return Number.isFinite(x) ? x.toFixed(1).replace("-", "−") : numberText(x);
}

const countText = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const percentText = (share) => `${numberText(100 * share)}%`;
const listText = (numbers) => `[${numbers.join(", ")}]`;
const typeText = (layer) => layer.dtype + listText(layer.shape);
const pathOf = (node) => (node.path ? `${node.path}/${node.node}` : node.node);

const LONGEST_NAME = 120;
const LONGEST_SENTENCE = 600;

function nameOf(text) {
  const title = text.length > LONGEST_NAME ? text : null;
  return html("span.name", { title }, shortened(text, LONGEST_NAME));
}

const nodeOf = (node) => [nameOf(pathOf(node)), " ", html("span.op", {}, shortened(node.op, LONGEST_NAME))];
const sentence = (text) => shortened(text, LONGEST_SENTENCE);
const note = (...children) => html("p.note", {}, children);
const facts = (pairs) => html("dl", {}, pairs.map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]));
const section = (id, title, ...children) => html("section", { id }, html("h2", {}, title), children);

// Lays out the first items only, until the reader asks for more: that is what makes a large report open at once.
class LongList {
  constructor(container, step, render) {
    Object.assign(this, { container, step, render, items: [], elements: [], footer: html("p.more") });
  }

  show(items) {
    for (const element of this.elements.splice(0)) element.remove();
    this.items = items;
    this.extendTo(this.step);
  }

  extendTo(count) {
    for (const item of this.items.slice(this.elements.length, count)) {
      this.elements.push(this.container.appendChild(this.render(item)));
    }
    const [shown, total] = [this.elements.length, this.items.length];
    const button = (text, to) => html("button", { click: () => this.extendTo(to) }, text);
    fill(this.footer, shown < total && [
      `${countText(shown)} of ${countText(total)}`,
      shown + this.step < total && button(`Show ${this.step} more`, shown + this.step),
      button("Show all", total),
    ]);
  }

  elementOf(item) {
    const position = this.items.indexOf(item);
    this.extendTo(position + 1);
    return this.elements[position];
  }
}

function nameList(items, render) {
  const list = new LongList(html("ul.names"), 24, (item) => html("li", {}, render(item)));
  list.show(items);
  return [list.container, list.footer];
}

// A column has a `title` and makes the content of its `cell` from an item. `kind` is the class of its cells.
const cellsOf = (columns, item) => columns.map(({ kind, cell }) => html("td", { class: kind }, cell(item)));

function tableOf(columns, items) {
  const list = new LongList(html("tbody"), 10, (item) => html("tr", {}, cellsOf(columns, item)));
  list.show(items);
  const head = html("thead", {}, html("tr", {}, columns.map(({ kind, title }) => html("th", { class: kind }, title))));
  return [html("div.scrolls", {}, html("table", {}, head, list.container)), list.footer];
}
