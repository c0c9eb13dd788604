// The dialog in which an item is drawn and played. A place is "entry.system", as in the links that open it.
const dialog = document.getElementById("viewer"), player = new Player();
const inDialog = (selector) => dialog.querySelector(selector);
const viewer = { place: "", entry: null, item: null, take: null, position: 0, view: { from: 0, to: 1 } };
// The places that Previous and Next go through. A page with an item table puts its rows here instead.
viewer.neighbours = () => [...new Set([...document.querySelectorAll("[data-item]")].map((opener) => opener.dataset.item))];

// The item that a take belongs to.
const itemOf = (take, entry) => entry.takes.find((other) => other.role === "item" && other.system === take.system);

function nameOf(take, entry) {
  if (take.role === "item") return take.system || "generated";
  const whose = library.systems.length > 1 ? ` of ${take.system}` : "";
  return take.role === "source" ? `source${whose}: ${itemOf(take, entry).item.copy.source}` : "reference";
}

// A copy's source is another piece, so its seconds are lined up by the passage that the two share.
function timingOf(take) {
  if (take.role !== "source" || !take.scene) return { toOwn: (time) => time, toItem: (time) => time };
  const { item, scene } = itemOf(take, viewer.entry), origin = scene?.origin ?? 0;
  const { start, end, source_start, source_end } = item.copy;
  const pace = (source_end - source_start) / (end - start) || 1;
  return {
    toOwn: (time) => source_start + (time + origin - start) * pace,
    toItem: (time) => start - origin + (time - source_start) / pace,
  };
}

function behindOf(take, entry, item) {
  const reference = entry.takes.find((other) => other.role === "reference");
  const other = take.role === "item" ? reference ?? item : take.role === "reference" ? item : null;
  return other !== take && other?.scene ? other : null;
}

function marksOf(take, item) {
  const own = take.role === "source" ? item.item : take.item ?? {}, origin = take.scene.origin;
  const marks = (take.item?.violations ?? []).map(({ time }) => ({ from: time, to: time, colour: "red" }));
  if (!own.copy?.flagged) return marks;
  const [from, to] = take.role === "source" ? [own.copy.source_start, own.copy.source_end] : [own.copy.start, own.copy.end];
  return [...marks, { from: from - origin, to: to - origin, colour: "red" }];
}

const lengthOf = (take, behind) => Math.max(take.scene.seconds, behind?.scene.seconds ?? 0, 1) * 1.005;
const fullLength = () => lengthOf(viewer.take, behindOf(viewer.take, viewer.entry, viewer.item));
const clock = (time) => `${Math.floor(time / 60)}:${(time % 60).toFixed(1).padStart(4, "0")}`;
const say = (message) => { inDialog(".message").textContent = message; };

async function located(place) {
  const [number, system] = place.split(".").map(Number), entry = await entryOf(number);
  const items = entry.takes.filter((take) => take.role === "item");
  if (!items.length) throw new Error("The item could not be read.");
  return { entry, item: items.find((take) => take.system === library.systems[system]) ?? items[0] };
}

async function openItem(place) {
  const wasPlaying = Boolean(player.running);
  pause();
  Object.assign(viewer, { place, take: null });
  const found = await located(place).catch((error) => error);
  if (viewer.place !== place) return;
  if (!dialog.open) dialog.showModal();
  const at = viewer.neighbours().indexOf(place);
  inDialog("[data-do=previous]").ariaDisabled = at <= 0;
  inDialog("[data-do=next]").ariaDisabled = at < 0 || at === viewer.neighbours().length - 1;
  dialog.classList.toggle("empty", found instanceof Error);
  inDialog("h2").textContent = found.entry?.id ?? "Item";
  if (found instanceof Error) return say(found.message);
  Object.assign(viewer, found, { position: 0 });
  switchTo(found.item);
  if (wasPlaying) play();
}

function switchTo(take) {
  const before = viewer.take, wasPlaying = Boolean(player.running), { entry } = viewer;
  pause();
  const carried = (time) => timingOf(take).toOwn(timingOf(before).toItem(time));
  const [position, from, to] = before ? [viewer.position, viewer.view.from, viewer.view.to].map(carried) : [0, 0, Infinity];
  const wasWhole = !before?.scene || viewer.view.to - viewer.view.from >= fullLength() - 1e-6;
  Object.assign(viewer, { take, position });
  if (dialog.querySelector(".takes :focus")) inDialog("[data-do=play]").focus();
  inDialog(".takes").replaceChildren(...entry.takes.map((other) => make("button", {
    type: "button", textContent: shortened(nameOf(other, entry), 32), title: nameOf(other, entry),
    ariaPressed: other === take, onclick: () => switchTo(other),
  })));
  if (take.role !== "reference") viewer.item = itemOf(take, entry);
  dialog.classList.toggle("undrawn", !take.scene);
  say(take.failure ? `Not drawn: ${take.failure}.` : take.silent ? `No recording: ${take.silent}.` : "");
  describe(take.item ? take : viewer.item);
  if (!take.scene) return;
  inDialog(".key").replaceChildren(...keyFor(take, entry, viewer.item));
  show(wasWhole ? 0 : from, wasWhole ? Infinity : to - from);
  if (wasPlaying) play();
}

function keyFor(take, entry, item) {
  const behind = behindOf(take, entry, item), key = keyOf(take.scene, nameOf(take, entry), behind && nameOf(behind, entry));
  if (take.item?.violations) key.push(["a line for each broken rule", "red"]);
  if (marksOf(take, item).some(({ from, to }) => to > from)) key.push(["the copied passage, tinted", "red"]);
  return key.map(([name, colour]) => make("span", {}, make("i", { style: `background: var(--${colour})` }), shortened(name, 48)));
}

function describe(take) {
  const { item } = take;
  inDialog("h3").textContent = take.system ? `Values for ${take.system}` : "Values";
  const origin = viewer.item.scene?.origin ?? 0;
  const jump = (time) => make("button", { type: "button", textContent: clock(time), onclick: () => lookAt(time - origin) });
  const remarks = [
    ...item.flaw ? [[make("b", { className: "failed", textContent: `It fails outright: ${item.flaw}.` })]] : [],
    ...item.copy?.flagged ? [[jump(item.copy.start), ` It may copy ${item.copy.source}, until ${clock(item.copy.end)}.`]] : [],
    ...item.copy?.too_sparse ? [[`Too sparse to check for copying: ${item.copy.too_sparse}.`]] : [],
    ...(item.violations ?? []).map(({ time, rule, detail }) => [jump(time), ` ${rule}${detail && `: ${detail}`}`]),
    ...(item.notes ?? []).map((note) => [note]),
  ];
  inDialog(".remarks").replaceChildren(...remarks.map((parts) => make("li", {}, ...parts)));
  const isPrimary = ([name]) => library.primary.includes(name);
  const values = Object.entries(item.values).sort((first, second) => isPrimary(second) - isPrimary(first));
  inDialog(".values").replaceChildren(...[...Object.entries(item.ratings ?? {}), ...values].map(([name, value]) => make(
    "div", { title: value === null ? item.missing?.[name] ?? "" : "", className: isPrimary([name]) ? "primary" : "" },
    make("dt", { textContent: name, title: definitionOf(name) }), make("dd", { textContent: written(value, Number.isInteger(value)) }),
  )));
}

function show(from, seconds) {
  const whole = fullLength(), span = Math.min(Math.max(seconds, 0.25), whole);
  const start = Math.max(Math.min(from, whole - span), 0), { take, entry, item } = viewer;
  viewer.view = { from: start, to: start + span };
  drawScene(inDialog("canvas"), take.scene, behindOf(take, entry, item)?.scene, viewer.view, marksOf(take, item));
  showPosition();
}

function showPosition() {
  const { position, view, take } = viewer, share = (position - view.from) / (view.to - view.from);
  const left = LEFT + share * (inDialog("canvas").clientWidth - LEFT - RIGHT);
  Object.assign(inDialog(".playhead").style, { transform: `translateX(${left}px)`, opacity: +(share >= 0 && share <= 1) });
  const { origin, seconds } = take.scene;
  inDialog("output").textContent = `${clock(Math.max(position + origin, 0))} of ${clock(seconds + origin)}`;
}

function zoom(factor, around = viewer.position) {
  const { from, to } = viewer.view, centre = Math.min(Math.max(around, from), to);
  show(centre - (centre - from) * factor, (to - from) * factor);
}

function seek(time) {
  const wasPlaying = Boolean(player.running), { from, to } = viewer.view;
  pause();
  viewer.position = Math.min(Math.max(time, 0), fullLength());
  show(viewer.position < from || viewer.position > to ? viewer.position - 0.2 * (to - from) : from, to - from);
  if (wasPlaying) play();
}

function lookAt(time) {
  if (viewer.take.role === "source") switchTo(viewer.item);
  if (!viewer.take.scene) return;
  show(time - 2, 8);
  seek(time - 1);
}

async function play() {
  inDialog("[data-do=play]").textContent = "Pause";
  const trouble = await player.start(viewer.take, viewer.position), run = player.running;
  if (trouble) say(`No recording: ${trouble}.`);
  (function follow() {
    if (!run?.bus || player.running !== run) return;
    const { from, to } = viewer.view, position = viewer.position = player.position;
    if (position > viewer.take.scene.seconds + (viewer.take.sound ? 0 : 0.3)) return pause();
    if (position > to && to < fullLength() - 1e-6) show(position, to - from); else showPosition();
    requestAnimationFrame(follow);
  })();
}

function pause() {
  viewer.position = player.position ?? viewer.position;
  player.stop();
  inDialog("[data-do=play]").textContent = "Play";
}

function go(place, isStep = false) {
  if (!isStep) viewer.left = { scrolled: scrollY, focused: document.activeElement };
  if (!isFramed) history[isStep ? "replaceState" : "pushState"](isStep ? history.state : "opened", "", `#item-${place}`);
  openItem(place);
}

function step(by) {
  const places = viewer.neighbours(), at = places.indexOf(viewer.place);
  if (at >= 0 && places[at + by]) go(places[at + by], true);
}

const ACTIONS = {
  close: () => dialog.close(),
  previous: () => step(-1),
  next: () => step(1),
  switch() {
    const { takes } = viewer.entry;
    switchTo(takes[(takes.indexOf(viewer.take) + 1) % takes.length]);
  },
};
const ON_A_DRAWING = {
  play() {
    if (player.running) return pause();
    if (viewer.position >= viewer.take.scene.seconds) seek(0);
    play();
  },
  closer: () => zoom(1 / 2),
  further: () => zoom(2),
  whole: () => show(0, Infinity),
  back: () => seek(viewer.position - (viewer.view.to - viewer.view.from) / 20),
  forward: () => seek(viewer.position + (viewer.view.to - viewer.view.from) / 20),
};
const KEYS = {
  " ": "play", "s": "switch", "+": "closer", "=": "closer", "-": "further", "0": "whole",
  "arrowleft": "back", "arrowright": "forward", "[": "previous", "]": "next",
};

function act(name) {
  if (name in ON_A_DRAWING) viewer.take?.scene && ON_A_DRAWING[name]();
  else if (name !== "switch" || viewer.take) ACTIONS[name]();
}

for (const button of dialog.querySelectorAll("[data-do]")) button.onclick = (event) => {
  act(button.dataset.do);
  // After a click, Space should play rather than press this button again.
  if (event.detail && dialog.open) inDialog("[data-do=play]").focus();
};
dialog.onkeydown = dialog.onkeyup = (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.metaKey || event.ctrlKey !== event.altKey) return;
  if (action === "play" && event.target.matches("button:not([data-do=play])")) return;
  event.preventDefault();
  if (event.type === "keydown") act(action);
};
dialog.onclose = () => {
  if (dialog.open) return;
  pause();
  viewer.place = "";
  if (!location.hash.startsWith("#item-")) return;
  if (history.state === "opened") history.back(); else history.replaceState(null, "", "#items");
};

{
  const canvas = inDialog("canvas"), span = () => viewer.view.to - viewer.view.from;
  const secondsAPixel = () => span() / (canvas.clientWidth - LEFT - RIGHT);
  const timeAt = (event) => viewer.view.from + (event.offsetX - LEFT) * secondsAPixel();
  let drag = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, from: viewer.view.from, moved: false };
  };
  canvas.onpointermove = (event) => {
    if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 4)) {
      show(drag.from - (event.clientX - drag.x) * secondsAPixel(), span());
    }
  };
  canvas.onpointerup = (event) => drag?.moved === false && seek(timeAt(event));
  canvas.onlostpointercapture = () => { drag = null; };
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(viewer.view.from + event.deltaX * secondsAPixel(), span());
    else zoom(2 ** Math.max(Math.min(event.deltaY / 200, 1), -1), timeAt(event));
  }, { passive: false });
}

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-item]");
  if (!opener || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  go(opener.dataset.item);
});

function followAddress() {
  const place = location.hash.match(/^#item-(\d+\.\d+)$/)?.[1];
  if (place && place !== viewer.place) openItem(place);
  if (place) return;
  if (dialog.open) dialog.close();
  // Going back to an address with a section in it would jump there, away from where the item was opened.
  const { left } = viewer;
  viewer.left = null;
  if (left) setTimeout(() => {
    left.focused?.focus({ preventScroll: true });
    scrollTo(0, left.scrolled);
  });
}

// Calls `draw` now, and whenever the canvas changes width or the theme changes.
function keepDrawn(canvas, draw) {
  new ResizeObserver(() => canvas.clientWidth && draw()).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

keepDrawn(inDialog("canvas"), () => dialog.open && viewer.take?.scene && show(viewer.view.from, viewer.view.to - viewer.view.from));
for (const canvas of document.querySelectorAll(".item canvas")) {
  located(canvas.dataset.item).then(({ entry, item }) => {
    if (!item.scene) throw new Error(item.failure ?? "");
    const behind = behindOf(item, entry, item), whole = { from: 0, to: lengthOf(item, behind) };
    keepDrawn(canvas, () => drawScene(canvas, item.scene, behind?.scene, whole, marksOf(item, item)));
    canvas.after(make("p", { className: "hint key" }, ...keyFor(item, entry, item)));
  }).catch(({ message }) => canvas.replaceWith(make("p", { className: "hint", textContent: `Not drawn: ${message}` })));
}
addEventListener("popstate", followAddress);
followAddress();
