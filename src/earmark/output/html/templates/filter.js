// What is typed above the item table: words to find in a name, and comparisons, joined by "and" and "or".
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
    if (!/[<>=]/.test(text)) return (row) => mentions(row, text);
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

  const text = query.trim().toLowerCase(), byName = { passes: (row) => mentions(row, text), used };
  if (!/[<>=]/.test(text)) return byName;
  try {
    const options = text.split(/\s+or\s+|\s*\|\|?\s*/).map((part) => part.split(/\s+and\s+|\s*&&?\s*/).map(condition));
    return { passes: (row) => options.some((all) => all.every((test) => test(row))), used };
  } catch (error) {
    // A name may hold one of these signs.
    if (texts[0].values.some((_, row) => mentions(row, text))) return byName;
    throw error;
  }
}
