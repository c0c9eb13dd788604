// Under each item's card, what the colours of its drawing mean.
for (const canvas of document.querySelectorAll(".item canvas")) {
  const card = canvas.parentElement;
  located(canvas.dataset.item).then(({ entry, item }) => {
    const behind = behindOf(item, entry, item), key = keyOf(item.scene, "this item", behind && "its reference");
    if (item.item.violations) key.push(["a broken rule", "red"]);
    if (item.item.copy?.flagged) key.push(["the copied passage, tinted", "red"]);
    const entries = key.map(([name, colour]) => make("span", {}, make("i", { style: `background: var(--${colour})` }), name));
    card.append(make("p", { className: "hint key" }, ...entries));
  }).catch(() => {});  // The card itself says why it has no drawing.
}
