// The items' data: from the page itself, or from scripts beside it when they are first needed.
const library = JSON.parse(document.getElementById("library").textContent);
const loadedFiles = new Map(), arrivedFiles = new Map();

// Each script calls this, with its format and its name.
window.earmarkFile = (format, name, content) => arrivedFiles.set(name, content);

function loadFile(name) {
  if (!loadedFiles.has(name)) {
    loadedFiles.set(name, new Promise((resolve, reject) => {
      const script = make("script", { src: `${library.folder}/${name}.js` });
      script.onload = script.onerror = () => {
        script.remove();
        if (arrivedFiles.has(name)) resolve(arrivedFiles.get(name));
        else reject(new Error(`${library.folder}/${name}.js is missing. Keep that folder beside the page.`));
        // A recording is large, and whoever asked for it keeps it decoded.
        if (!arrivedFiles.delete(name) || name.startsWith("sound")) loadedFiles.delete(name);
      };
      document.head.append(script);
    }));
  }
  return loadedFiles.get(name);
}

async function entryOf(number) {
  let entry = library.held[number];
  if (!entry && library.folder) entry = (await loadFile(`items-${Math.floor(number / library.itemsAFile)}`))[number];
  if (!entry) throw new Error("This page does not hold that item. Save the result in a folder to open every item.");
  await Promise.all(entry.takes.map(async (take) => {
    if (typeof take.scene === "string") take.scene = unpacked(take.scene);
    take.scene = await take.scene;
  }));
  return entry;
}

// The inverse of `Packed` in core/scene.py, after zlib and base 64.
async function unpacked(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  let at = 4 + new DataView(buffer).getUint32(0, true);
  const scene = JSON.parse(new TextDecoder().decode(buffer.slice(4, at)));
  for (const layer of scene.layers) {
    for (const [name, width] of Object.entries(layer.widths)) {
      layer[name] = new (width === 4 ? Float32Array : Uint8Array)(buffer.slice(at, at += width * layer.count));
    }
    layer.longest = layer.length?.reduce((most, length) => Math.max(most, length), 0) ?? 0;
  }
  return scene;
}

const recordingOf = async (name) => bytesOf(library.held[name] ?? await loadFile(name)).buffer;

// The index of the first mark at or after a time.
function firstFrom(layer, time) {
  let low = 0, high = layer.count;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (layer.time[middle] < time) low = middle + 1; else high = middle;
  }
  return low;
}
