"use strict";
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

for (const section of document.querySelectorAll("section")) {
  const link = make("a", { href: `#${section.id}`, textContent: section.querySelector("h2").textContent });
  // In a notebook's frame, following the link would load the notebook itself.
  link.onclick = (event) => { event.preventDefault(); section.scrollIntoView(); };
  document.querySelector("nav").append(link);
}

function written(value, column) {
  if (value === null) return "-";
  if (column.text || column.whole) return String(value);
  const size = Math.abs(value);
  if ((size > 1e-12 && size < 0.0005) || size >= 1e9) return value.toExponential(1);
  return value.toFixed(size < 10 ? 3 : size < 100 ? 2 : size < 1000 ? 1 : 0);
}

function itemTable(section) {
  const PAGE = 15;
  const { rows, columns } = JSON.parse(section.querySelector("script").textContent);
  const [input, output, head, body] = ["input", "output", "thead", "tbody"].map((tag) => section.querySelector(tag));
  const [previous, next] = section.querySelectorAll("[data-step]");
  const order = Array.from({ length: rows }, (_, row) => row);
  const texts = columns.filter((column) => column.text);
  const names = order.map((row) => texts.map((column) => column.values[row]).join(" ").toLowerCase());
  const collator = new Intl.Collator(undefined, { numeric: true });
  let shown = order, first = 0;

  function draw() {
    body.replaceChildren();
    for (const row of shown.slice(first, first + PAGE)) {
      body.insertRow().append(...columns.map((column) => make("td", {
        textContent: written(column.values[row], column),
        title: column.text ? column.values[row] : "",
        className: column.text ? "text" : ["below", "", "above"][column.sides?.[row]] ?? "",
      })));
    }
    const [from, to, all] = [first + 1, first + body.rows.length, shown.length].map((n) => n.toLocaleString("en"));
    output.textContent = shown.length ? `${from} to ${to} of ${all}` : "No item matches";
    previous.disabled = first === 0;
    next.disabled = first + PAGE >= shown.length;
  }

  function filter() {
    const query = input.value.trim().toLowerCase();
    const [, name, sign, equal, limit] = query.match(/^(.+?)\s*([<>])(=?)\s*(-?[\d.]+(?:e-?\d+)?)$/) ?? [];
    const values = columns.find((column) => !column.text && column.key.toLowerCase() === name)?.values;
    const passes = (value) => value !== null && (value === +limit ? equal : value > +limit === (sign === ">"));
    shown = order.filter((row) => (values ? passes(values[row]) : names[row].includes(query)));
    first = 0;
    draw();
  }

  function sort(column, cell) {
    const sign = cell.ariaSort === "ascending" ? -1 : 1, values = column.values;
    const compare = column.text ? collator.compare : (a, b) => a - b;
    for (const other of head.rows[0].cells) other.ariaSort = null;
    cell.ariaSort = sign > 0 ? "ascending" : "descending";
    order.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * compare(values[a], values[b]) || a - b);
    filter();
  }

  head.insertRow().append(...columns.map((column) => {
    const cell = make("th", { className: column.text ? "text" : "" });
    cell.append(make("button", { textContent: column.key + (column.marks ?? ""), onclick: () => sort(column, cell) }));
    return cell;
  }));
  head.rows[0].cells[0].ariaSort = "ascending";
  input.oninput = filter;
  for (const button of [previous, next]) button.onclick = () => { first += PAGE * button.dataset.step; draw(); };
  draw();
}

document.querySelectorAll("#items").forEach(itemTable);
