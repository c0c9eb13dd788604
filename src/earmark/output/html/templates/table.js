// The item table, and the plot of its rows.
function itemTable(section) {
  const PAGE = 15;
  const { rows, columns, entries, systems, colours } = JSON.parse(section.querySelector("script").textContent);
  for (const column of columns) column.values ??= new Float64Array(bytesOf(column.packed).buffer);
  const [input, output, head, body] = ["input", "output", "thead", "tbody"].map((tag) => section.querySelector(tag));
  const [previous, next] = section.querySelectorAll("[data-step]"), [rank, name, ...others] = columns;
  const order = Array.from({ length: rows }, (_, row) => row), placeOf = (row) => `${entries[row]}.${systems[row]}`;
  const collator = new Intl.Collator(undefined, { numeric: true }), isLeading = (column) => !column.sides || column.primary;
  const usual = [...others.filter(isLeading), ...others.filter((column) => !isLeading(column))];
  let shown = order, first = 0, arranged = [];

  for (const column of columns) {
    const button = make("button", { type: "button", textContent: column.key + (column.marks ?? ""), onclick: () => sort(column) });
    button.title = definitionOf(column.key);
    column.heading = make("th", { className: column.text ? "text" : "" }, button);
  }

  function cell(column, row) {
    const value = column.values[row], side = ["below", "", "above"][column.sides?.[row]] ?? "";
    if (!column.text) return make("td", { textContent: written(value, column.whole), className: side });
    const text = shortened(value, innerWidth < 560 ? 22 : 44), isBad = column.key === "flaw" || value === "flagged";
    if (column !== name) return make("td", { textContent: text, title: value, className: isBad ? "text failed" : "text" });
    const link = make("a", { href: `#item-${placeOf(row)}`, textContent: text, title: value });
    link.dataset.item = placeOf(row);
    return make("td", { className: "text" }, link);
  }

  function draw(trouble = "") {
    body.replaceChildren(...shown.slice(first, first + PAGE).map((row) => make("tr", {}, ...arranged.map((c) => cell(c, row)))));
    const [from, to, all] = [first + 1, first + body.rows.length, shown.length].map((count) => written(count, true));
    output.textContent = trouble || (shown.length ? `${from} to ${to} of ${all}` : "No item matches");
    output.classList.toggle("failed", Boolean(trouble));
    // A button that is really disabled would lose the keyboard's focus.
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = first + PAGE >= shown.length;
  }

  function filter() {
    let found = { passes: () => false, used: [] }, trouble = "";
    try {
      found = parseFilter(input.value, columns);
    } catch (error) {
      trouble = `Not understood: ${error.message}`;
    }
    // The columns that the filter names come forward, so that they are in view.
    const wanted = [...new Set([rank, name, ...found.used, ...usual])];
    if (wanted.some((column, at) => column !== arranged[at])) {
      head.replaceChildren(make("tr", {}, ...(arranged = wanted).map((column) => column.heading)));
      section.querySelector(".scroll").scrollLeft = 0;
    }
    [shown, first] = [order.filter(found.passes), 0];
    draw(trouble);
    plot();
  }

  function sort({ values, text, heading }) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1, compare = text ? collator.compare : (a, b) => a - b;
    const lacks = (row) => (text ? !values[row] : Number.isNaN(values[row]));
    for (const column of columns) column.heading.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    order.sort((a, b) => lacks(a) - lacks(b) || sign * compare(values[a], values[b]) || a - b);
    filter();
  }

  const varying = usual.filter((column) => !column.text && new Set(extent([column.values])).size > 1);
  const plot = itemPlot(section.querySelector(".plot"), [...varying, rank], {
    rows: () => shown, placeOf, nameOf: (row) => name.values[row], systemOf: (row) => systems[row], colours,
  });
  const example = varying[0] ?? rank;
  input.placeholder = `Filter by name, or as in ${example.key} < ${written(extent([example.values])[1], example.whole).replace(/,/g, "")}`;
  rank.heading.ariaSort = "ascending";
  input.oninput = filter;
  for (const button of [previous, next]) button.onclick = () => {
    if (button.ariaDisabled !== "true") first += PAGE * button.dataset.step;
    draw();
  };
  viewer.neighbours = () => shown.map(placeOf);
  filter();
}

// Returns the function that draws it again.
function itemPlot(card, columns, { rows, placeOf, nameOf, systemOf, colours: systemColours }) {
  const canvas = card.querySelector("canvas"), selects = [...card.querySelectorAll("select")], hint = card.querySelector(".hint");
  const [left, below] = [52, 22];
  let points = [];

  function draw() {
    const { pen, width, height, colours } = surface(canvas), [across, up] = selects.map((s) => columns[s.selectedIndex].values);
    const [x, y] = [[across, left, width - 12], [up, height - below, 8]].map(([values, start, end]) => {
      const [least, most] = extent([values]), room = (most - least) * 0.04 || 0.5, [low, high] = [least - room, most + room];
      const scale = (value) => start + (value - low) / (high - low) * (end - start);
      return Object.assign(scale, { steps: roundSteps(low, high, Math.abs(end - start) / 70 + 2) });
    });
    for (const step of x.steps) label(pen, +step.toPrecision(5), x(step), height - 6, colours.muted, "center");
    for (const step of y.steps) label(pen, +step.toPrecision(5), left - 6, y(step) + 4, colours.muted, "right");
    pen.fillStyle = colours.rule;
    for (const step of x.steps) pen.fillRect(x(step), 8, 1, height - below - 8);
    for (const step of y.steps) pen.fillRect(left, y(step), width - left - 12, 1);
    points = rows().map((row) => [x(across[row]), y(up[row]), row]).filter(([a, b]) => a === a && b === b);
    const radius = points.length > 1500 ? 1.8 : 3.5;
    // The page's own swatches have each system's colour in the theme that is shown.
    const fills = systemColours.map((colour) => getComputedStyle(document.querySelector(`.swatch [fill="${colour}"]`)).fill);
    pen.globalAlpha = 0.65;
    for (const [a, b, row] of points) {
      pen.fillStyle = fills[systemOf(row)] ?? colours.blue;
      pen.beginPath();
      pen.arc(a, b, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  function rowAt({ offsetX, offsetY }) {
    let [nearest, found] = [14, undefined];
    for (const [a, b, row] of points) {
      const distance = Math.hypot(a - offsetX, b - offsetY);
      if (distance < nearest) [nearest, found] = [distance, row];
    }
    return found;
  }

  selects.forEach((select, at) => {
    select.append(...columns.map(({ key }) => make("option", { textContent: key })));
    Object.assign(select, { selectedIndex: Math.min(at, columns.length - 1), onchange: draw });
  });
  canvas.onpointermove = (event) => {
    const row = rowAt(event);
    hint.textContent = row === undefined ? "" : shortened(`${library.systems[systemOf(row)]} ${nameOf(row)}`, 60);
    canvas.style.cursor = row === undefined ? "" : "pointer";
  };
  canvas.onclick = (event) => rowAt(event) !== undefined && go(placeOf(rowAt(event)));
  keepDrawn(canvas, draw);
  return draw;
}

document.querySelectorAll("#items").forEach(itemTable);
