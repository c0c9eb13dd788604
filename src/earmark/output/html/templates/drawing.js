// A scene on a canvas: a panel for each of its parts, over the same panel of another scene.
const LEFT = 34, RIGHT = 8, TITLE = 20, AXIS = 22;
const NOTE_NAMES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"];
const LOOKS = {
  "don": "red", "big don": "red", "ka": "blue", "big ka": "blue", "roll": "gold", "spinner": "purple",
  "tap": "blue", "hold": "blue", "mine": "red", "fake": "muted",
};

function palette() {
  const style = getComputedStyle(document.documentElement);
  const names = ["ink", "muted", "rule", "paper", "blue", "orange", "red", "green", "sage", "band", "gold", "purple"];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

// A context in CSS pixels, on a cleared canvas.
function surface(canvas, height = canvas.clientHeight) {
  const width = canvas.clientWidth, scale = devicePixelRatio, pen = canvas.getContext("2d");
  Object.assign(canvas, { width: width * scale, height: height * scale });
  pen.scale(scale, scale);
  pen.font = "11px Helvetica Neue, Helvetica, Arial, sans-serif";
  return { pen, width, height, colours: palette() };
}

function label(pen, text, x, y, colour, align = "left") {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

function roundSteps(low, high, most) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough) ?? rough;
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count || 0 }, (_, at) => +((first + at) * step).toPrecision(10));
}

function extent(columns) {
  let low = Infinity, high = -Infinity;
  for (const column of columns) for (const value of column) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 0];
}

function heightShare(layer) {
  if (layer.shape === "hits") return layer.lanes > 1 ? 3 : 1.6;
  return { notes: layer.program?.[0] === 128 ? 1.2 : 4, curve: 1.6, dots: 1.6, lines: 0.7 }[layer.shape];
}

// `view` has the seconds `from` and `to`. `marks` are stretches to tint and moments to point at.
function drawScene(canvas, scene, behind, view, marks = []) {
  const { pen, width, height, colours } = surface(canvas);
  const x = (time) => LEFT + (time - view.from) / (view.to - view.from) * (width - LEFT - RIGHT);
  const panels = new Map();
  for (const [own, isBehind] of [[scene, false], [behind, true]]) {
    for (const layer of own?.layers ?? []) {
      if (layer.panel && !(isBehind && layer.shape === "dots")) {
        panels.set(layer.panel, [{ ...layer, isBehind }, ...panels.get(layer.panel) ?? []]);
      }
    }
  }
  const shares = [...panels.values()].reduce((sum, layers) => sum + heightShare(layers[0]), 0);
  const room = height - AXIS - TITLE * panels.size;
  let top = 0;
  for (const [title, layers] of panels) {
    const box = { top: top + TITLE, bottom: top + TITLE + room * heightShare(layers[0]) / shares, width };
    const remark = layers.at(-1).isBehind || !layers.at(-1).count ? ": none" : layers.at(-1).cut ? ", cut short" : "";
    label(pen, title + remark, LEFT, top + 14, colours.muted);
    const y = SHAPES[layers[0].shape].scale(pen, layers, box, colours);
    pen.save();
    pen.beginPath();
    pen.rect(LEFT, box.top, width - LEFT - RIGHT, box.bottom - box.top);
    pen.clip();
    for (const bars of scene.layers.filter((layer) => !layer.panel)) drawBars(pen, bars, x, box, view, colours);
    for (const layer of layers) SHAPES[layer.shape].draw(pen, layer, { x, y, box, view, colours, among: layers.length });
    pen.restore();
    top = box.bottom;
  }
  for (const { from, to, colour } of marks.filter((mark) => mark.to >= view.from && mark.from <= view.to)) {
    const left = Math.max(x(from), LEFT), size = Math.min(x(to), width - RIGHT) - left;
    Object.assign(pen, { fillStyle: colours[colour], globalAlpha: to > from ? 0.12 : 0.6 });
    pen.fillRect(left - 0.75, TITLE, size + 1.5, top - TITLE);
  }
  Object.assign(pen, { fillStyle: colours.muted, globalAlpha: 1 });
  pen.fillRect(LEFT, top, width - LEFT - RIGHT, 0.6);
  for (const time of roundSteps(view.from + scene.origin, view.to + scene.origin, width / 80)) {
    const at = x(time - scene.origin);
    pen.fillRect(at, top, 0.6, 4);
    label(pen, `${time} s`, Math.min(at, width - 16), top + 16, colours.muted, "center");
  }
}

function drawBars(pen, bars, x, box, view, colours) {
  const first = firstFrom(bars, view.from), stop = firstFrom(bars, view.to);
  const stride = 2 ** Math.ceil(Math.log2(Math.max((stop - first) * 24 / box.width, 1)));
  pen.fillStyle = colours.rule;
  for (let bar = Math.ceil(first / stride) * stride; bar < stop; bar += stride) {
    pen.fillRect(x(bars.time[bar]) - 0.5, box.top, 1, box.bottom - box.top);
  }
}

function* inView(layer, view) {
  const stop = firstFrom(layer, view.to + 0.1);
  for (let at = firstFrom(layer, view.from - layer.longest - 0.1); at < stop; at++) yield at;
}

// From values to heights, with labelled rules at `steps`.
function upright(pen, box, colours, low, high, steps, name = String) {
  const y = (value) => box.bottom - (value - low) / (high - low) * (box.bottom - box.top);
  for (const step of steps) {
    label(pen, name(step), LEFT - 4, Math.min(y(step) + 4, box.bottom), colours.muted, "right");
    pen.fillStyle = colours.rule;
    pen.fillRect(LEFT, y(step), box.width - LEFT - RIGHT, 0.7);
  }
  return y;
}

const SHAPES = {
  notes: {
    scale(pen, layers, box, colours) {
      const [least, most] = extent(layers.map((layer) => layer.pitch)), room = Math.max(2, (18 - most + least) / 2);
      const octaves = Array.from({ length: 11 }, (_, at) => 12 * at).filter((c) => c > least - room && c < most + room);
      const isDrums = layers.some((layer) => layer.program[0] === 128);
      return upright(pen, box, colours, least - room, most + room, octaves, (c) => isDrums ? c : `C${c / 12 - 1}`);
    },
    draw(pen, layer, { x, y, view, colours }) {
      const thickness = Math.max(Math.min(y(0) - y(1), 9) * (layer.isBehind ? 1.3 : 0.75), layer.isBehind ? 2.4 : 1.2);
      pen.fillStyle = layer.isBehind ? colours.sage : colours.blue;
      for (const at of inView(layer, view)) {
        const left = x(layer.time[at]), length = layer.program[at] === 128 ? 0.05 : layer.length[at];
        pen.fillRect(left, y(layer.pitch[at]) - thickness / 2, Math.max(x(layer.time[at] + length) - left - 0.7, 1), thickness);
      }
    },
  },
  hits: {
    scale: () => null,
    draw(pen, layer, { x, box, view, colours, among }) {
      const tall = (box.bottom - box.top) / among, top = box.top + (layer.isBehind && among > 1 ? tall : 0);
      const marks = [...inView(layer, view)].reverse(), lane = tall / layer.lanes;
      const radius = Math.min(lane * 0.28, 16), half = Math.max(Math.min(radius, 0.05 * (x(1) - x(0))), 0.6);
      pen.fillStyle = colours.band;
      if (layer.isBehind) pen.fillRect(LEFT, top + 1, box.width, tall - 1);
      for (const at of marks) {
        const look = layer.looks[layer.look[at]], size = look.startsWith("big") ? 1.5 : 1;
        const left = x(layer.time[at]), middle = top + lane * (layer.lane[at] + 0.5);
        Object.assign(pen, { fillStyle: colours[LOOKS[look]], globalAlpha: 0.5 });
        pen.fillRect(left, middle - radius * 0.7, x(layer.time[at] + layer.length[at]) - left, radius * 1.4);
        Object.assign(pen, { strokeStyle: colours.paper, globalAlpha: 1 });
        pen.beginPath();
        pen.ellipse(left, middle, half * size, radius * size, 0, 0, 2 * Math.PI);
        pen.fill();
        if (half > 3) pen.stroke();
      }
    },
  },
  curve: {
    scale(pen, layers, box, colours) {
      const { names } = layers[0], [low, high] = extent(layers.map((layer) => layer.value));
      if (names.length) return upright(pen, box, colours, -0.7, names.length - 0.3, [0, 4, 7, 11], (at) => names[at]);
      const room = (high - low) * 0.08 || 5;
      return upright(pen, box, colours, low - room, high + room, roundSteps(low - room, high + room, 4));
    },
    draw(pen, layer, { x, y, box, view, colours }) {
      const first = Math.max(Math.floor(view.from * layer.rate), 0);
      const stop = Math.min(Math.ceil(view.to * layer.rate) + 1, layer.count);
      const stride = Math.max(Math.floor((stop - first) / box.width / 2), 1);
      pen.fillStyle = pen.strokeStyle = layer.isBehind ? colours.sage : colours.blue;
      Object.assign(pen, { lineWidth: layer.isBehind ? 3.5 : 1.2, lineJoin: "round" });
      pen.beginPath();
      for (let at = first, isDown = false; at < stop; at += stride) {
        const value = layer.value[at], left = x(at / layer.rate), thickness = layer.isBehind ? 7 : 3;
        if (layer.names.length) pen.fillRect(left, y(value) - thickness / 2, x((at + stride) / layer.rate) - left + 0.3, thickness);
        else if (value === value) pen[isDown ? "lineTo" : "moveTo"](left, y(value));
        isDown = value === value;
      }
      pen.stroke();
    },
  },
  dots: {
    scale(pen, [layer], box, colours) {
      // A few wild notes must not flatten the rest.
      const sizes = layer.value.map(Math.abs).sort(), reach = Math.max(1.2 * (sizes[Math.floor(0.99 * sizes.length)] || 0), 15);
      const y = upright(pen, box, colours, -reach, reach, roundSteps(-reach, reach, 6), (step) => (step > 0 ? "+" : "") + step);
      return (value) => y(Math.max(Math.min(value, reach), -reach));
    },
    draw(pen, layer, { x, y, box, view, colours }) {
      pen.fillStyle = colours.band;
      pen.fillRect(LEFT, y(layer.tolerance), box.width, y(-layer.tolerance) - y(layer.tolerance));
      for (const at of inView(layer, view)) {
        pen.fillStyle = Math.abs(layer.value[at]) <= layer.tolerance + 1e-3 ? colours.blue : colours.orange;
        pen.fillRect(x(layer.time[at]) - 1.3, y(layer.value[at]) - 1.3, 2.6, 2.6);
      }
    },
  },
  lines: {
    scale: () => null,
    draw(pen, layer, { x, box, view, colours, among }) {
      const tall = (box.bottom - box.top) / among, top = box.top + (layer.isBehind && among > 1 ? tall : 0);
      pen.fillStyle = layer.isBehind ? colours.sage : colours.blue;
      for (const at of inView(layer, view)) pen.fillRect(x(layer.time[at]) - 0.5, top, layer.heavy[at] ? 2.8 : 1, tall);
    },
  },
};

// What the colours of a scene mean, as pairs of a name and a colour.
function keyOf(scene, name, nameBehind) {
  const hits = scene.layers.find((layer) => layer.shape === "hits");
  const looks = hits && [...new Set(hits.look)].sort().map((at) => hits.looks[at]).filter((look) => !look.startsWith("big"));
  const key = hits ? looks.map((look) => [look, LOOKS[look]]) : [[name, "blue"]];
  if (nameBehind) key.push(hits ? [`${nameBehind}, in the lower row`, "band"] : [nameBehind, "sage"]);
  const dots = scene.layers.find((layer) => layer.shape === "dots");
  return dots ? [...key, [`over ${dots.tolerance} ms off`, "orange"]] : key;
}
