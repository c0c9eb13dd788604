const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
// A notebook shows the page in a frame, where following any link would load the notebook itself.
const isFramed = window.self !== window.top;

for (const section of document.querySelectorAll("main > section")) {
  const title = section.querySelector("h2").textContent;
  document.querySelector("nav").append(make("a", { href: `#${section.id}`, textContent: title }));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']:not([data-item])");
  const target = link && document.getElementById(decodeURIComponent(link.getAttribute("href").slice(1)));
  if (!target) return;
  event.preventDefault();
  if (!isFramed) history.pushState(null, "", link.getAttribute("href"));
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
});

const FORMATS = [0, 1, 2, 3].map((digits) => new Intl.NumberFormat("en", {
  minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", signDisplay: "negative",
}));

function written(value, isWhole = false) {
  if (value === null || value !== value) return "-";
  const size = Math.abs(value);
  if ((size > 1e-12 && size < 0.0005) || size >= 1e9) return value.toExponential(1);
  return FORMATS[isWhole ? 0 : size < 10 ? 3 : size < 100 ? 2 : size < 1000 ? 1 : 0].format(value);
}

// Names often differ only at their ends, so a long one loses its middle.
function shortened(text, most) {
  const characters = [...text], half = Math.floor(most / 2);
  return characters.length <= most ? text : `${characters.slice(0, half - 1).join("")}…${characters.slice(-half).join("")}`;
}

const definitionOf = (name) => document.getElementById(`metric-${name}`)?.querySelector("dd").textContent ?? "";

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}
