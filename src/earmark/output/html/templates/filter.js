// What is typed above the item table: words to find in a name, and comparisons, with "and", "or" and "not".
const COMPARISONS = {
  "<": (value, limit) => value < limit,
  "<=": (value, limit) => value <= limit,
  ">": (value, limit) => value > limit,
  ">=": (value, limit) => value >= limit,
};

// A test of a row, and the columns that it looks at. It throws what it does not understand.
function parseFilter(query, columns) {
  const used = [], texts = columns.filter((column) => column.text);
  const mentions = (row, words) => texts.some((column) => column.values[row].toLowerCase().includes(words));

  function condition(text) {
    if (text.startsWith("not ")) {
      const negated = condition(text.slice(4).trim());
      return (row) => !negated(row);
    }
    if (!/[<>=]/.test(text)) {
      const named = columns.find(({ key, text: isText }) => !isText && text.split(" ").includes(key.toLowerCase()));
      if (named) throw new Error(`compare ${named.key} with a number, as in ${named.key} < 0.5`);
      return (row) => mentions(row, text);
    }
    const [, name, sign, limit] = text.match(/^(.*?)\s*(<=|>=|!=|==|<|>|=)\s*(.*)$/);
    const column = columns.find(({ key }) => key.toLowerCase() === name);
    if (!column) throw new Error(name ? `no column is called “${name}”` : "name a column first");
    used.push(column);
    const { values } = column, isOrder = sign in COMPARISONS, wanted = sign !== "!=";
    if (column.text) {
      if (isOrder) throw new Error(`${column.key} is text, so use = or !=`);
      return (row) => (values[row].toLowerCase() === limit.replace(/^["']|["']$/g, "")) === wanted;
    }
    if (!isOrder && ["null", "-"].includes(limit)) return (row) => Number.isNaN(values[row]) === wanted;
    const number = limit.endsWith("%") ? limit.slice(0, -1) / 100 : +limit;
    if (!limit || Number.isNaN(number)) throw new Error(limit ? `“${limit}” is not a number` : "give a number");
    if (isOrder) return (row) => COMPARISONS[sign](values[row], number);
    // A value equals what is typed if that is how it is shown, unless a whole number is typed.
    const shown = (value) => !Number.isInteger(number) && written(value) === written(number);
    return (row) => !Number.isNaN(values[row]) && (Math.abs(values[row] - number) < 1e-9 || shown(values[row])) === wanted;
  }

  // A name may itself hold one of these words or signs.
  const text = query.trim().toLowerCase();
  if (texts[0].values.some((_, row) => mentions(row, text))) return { passes: (row) => mentions(row, text), used };
  const options = text.split(/\s+or\s+|\s*\|\|?\s*/).map((part) => part.split(/\s+and\s+|\s*&&?\s*/).map(condition));
  return { passes: (row) => options.some((all) => all.every((test) => test(row))), used };
}
