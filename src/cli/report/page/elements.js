// Elements and number formats. Strings become text nodes, so nothing from a run is ever markup.

// el("div.card.wide", {title: "...", onclick: f}, children...). The attributes are optional.
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  return fill(node, children);
}

// Children can be nested arrays. Those that are false or missing are left out.
function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child !== null && child !== undefined) node.append(child);
  }
  return node;
}

const byId = (id) => document.getElementById(id);
const note = (...words) => el("p.note", ...words);
const missing = (...words) => el("p.missing", ...words);
const button = (kind, label, onclick) => el(`button.${kind}`, { type: "button", onclick }, label);
const swatch = (colour) => el("i.swatch", { style: `background: var(--${colour})` });

// `options` are [value, label] pairs.
function chooser(label, options, chosen, choose) {
  const select = el("select", { onchange: () => choose(select.value) },
    options.map(([value, words]) => el("option", { value }, words)));
  select.value = chosen;
  return el("label.chooser", el("span", label), select);
}

// `parts` are [fraction, colour] pairs, laid end to end.
function bar(...parts) {
  return el("span.bar", parts.filter(([fraction]) => fraction > 0).map(([fraction, colour]) =>
    el("i", { style: `width: ${100 * Math.min(fraction, 1)}%; background: var(--${colour})` })));
}

function meter(label, fraction, words, colour = "blue") {
  return el("div.meter", el("span", label), bar([fraction, colour]), el("span.figure", words));
}

const tile = (label, value) => el("div.tile", el("b", value), el("span", label));

// Shows `size` of the items at a time, through `draw`. Returns the controls and a way to refill.
function pager(size, draw) {
  let items = [];
  let first = 0;
  const place = el("span.place", { "aria-live": "polite" });
  const turn = (to) => {
    if (to < 0 || (to > 0 && to >= items.length)) return;
    first = to;
    back.setAttribute("aria-disabled", first === 0);
    next.setAttribute("aria-disabled", first + size >= items.length);
    const last = Math.min(first + size, items.length);
    fill(place, `${whole(first + 1)}–${whole(last)} of ${whole(items.length)}`);
    controls.hidden = items.length <= size;
    draw(items.slice(first, last));
  };
  const back = button("back", "Previous", () => turn(first - size));
  const next = button("next", "Next", () => turn(first + size));
  const controls = el("div.pager", back, place, next);
  const show = (all) => {
    items = all;
    turn(0);
  };
  return { controls, show };
}

// Makes a list of rows one stop for Tab, with arrow keys to move in it.
function selectable(list, rows, select) {
  list.setAttribute("role", "listbox");
  list.tabIndex = 0;
  for (const row of rows) row.setAttribute("role", "option");
  list.addEventListener("click", (event) => {
    const at = rows.indexOf(event.target.closest("[role=option]"));
    if (at >= 0) select(at);
  });
  list.addEventListener("keydown", (event) => {
    const now = rows.indexOf(list.querySelector("[aria-selected=true]"));
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15,
                   End: Infinity, Home: -Infinity }[event.key];
    if (!step || !rows.length) return;
    event.preventDefault();
    select(Math.max(0, Math.min(rows.length - 1, now + step)));
  });
}

// Marks rows of such a list, and scrolls it, but not the page, to the first of them.
let rowsNamed = 0;
function markRows(list, rows) {
  for (const row of list.querySelectorAll("[aria-selected]")) row.removeAttribute("aria-selected");
  for (const row of rows) row.setAttribute("aria-selected", true);
  if (!rows.length) return;
  rows[0].id ||= `row-${rowsNamed++}`;
  list.setAttribute("aria-activedescendant", rows[0].id);
  const top = rows[0].offsetTop - list.scrollTop;
  if (top < 40 || top > list.clientHeight - 60) {
    list.scrollTop = rows[0].offsetTop - list.clientHeight / 3;
  }
}

const NONE = "–";
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const BRIEF = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = (value) => (Number.isFinite(value) ? WHOLE.format(value) : NONE);
const brief = (value) => (Number.isFinite(value) ? BRIEF.format(value) : NONE);
const plural = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

function percent(fraction) {
  if (!Number.isFinite(fraction)) return NONE;
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return `${(100 * fraction).toFixed(fraction && Math.abs(fraction) < 0.0995 ? 1 : 0)}%`;
}

// 0.00012 and "J" give "120 µJ".
function scaled(value, unit) {
  if (!Number.isFinite(value)) return NONE;
  const size = Math.abs(Number(value.toPrecision(3)));
  const power = size ? Math.max(-4, Math.min(5, Math.floor(Math.log10(size) / 3))) : 0;
  const prefix = ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P"][power + 4];
  return `${brief(value / 1000 ** power)} ${prefix}${unit}`.trim();
}

const duration = (nanoseconds) => scaled(nanoseconds / 1e9, "s");
const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
const clipped = (words, most) => (words.length > most ? `${words.slice(0, most - 1)}…` : words);

function change(before, after) {
  if (before === after) return "same";
  if (typeof before !== "number" || typeof after !== "number") return "differs";
  if (!Number.isFinite(before) || !Number.isFinite(after)) return NONE;
  if (!before) return "new";
  const times = after / before;
  if (times >= 2) return `${brief(times)}×`;
  return (times > 1 ? "+" : "−") + percent(Math.abs(times - 1));
}
