// A table that searches, sorts and turns pages. Only the rows in view are in the document.
vicinal.table = (host, { frame: { names, columns }, pageSize, bars, placeholder, wraps, only }) => {
  const { element, number } = vicinal;
  const all = Array.from(columns[0] ?? [], (_, row) => row);
  const numeric = columns.map((column) => column.some((value) => typeof value === "number"));
  const collator = new Intl.Collator("en", { numeric: true });
  const spaced = (text) => text.toLowerCase().replace(/[;,*]/g, " ");
  let ordered = all, shown = all, first = 0, texts, onSelect;

  const box = element("input", { type: "search", placeholder, ariaLabel: placeholder, oninput: filter });
  const tick = element("input", { type: "checkbox", onchange: filter });
  const choices = only ? [element("label", {}, tick, ` ${only[0]}`)] : [];
  const count = element("span", { className: "note" });
  const back = element("button", { onclick: () => show(first - pageSize) }, "Previous");
  const next = element("button", { onclick: () => show(first + pageSize) }, "Next");
  const body = element("tbody");
  const heads = names.map((name, index) =>
    element("th", { className: numeric[index] ? "numeric" : "" },
      element("button", { onclick: () => sort(index) }, name)));
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  if (all.length > pageSize) host.append(element("div", { className: "toolbar" }, box, ...choices, count, back, next));
  host.append(element("div", { className: "scroll" }, table));

  function cell(index, row) {
    const value = columns[index][row];
    if (typeof value !== "number") {
      const text = typeof value === "boolean" ? (value ? "yes" : "no") : String(value ?? "");
      if (wraps.includes(names[index])) return element("td", { className: "wrapped" }, text);
      return element("td", text.length > 40 ? { title: text } : {}, text);
    }
    const made = element("td", { className: "numeric" }, number(value));
    if (bars.includes(names[index])) {
      const bar = made.appendChild(element("span", { className: value < 0 ? "bar negative" : "bar" }));
      bar.style.setProperty("--share", `${100 * Math.abs(value)}%`);
    }
    return made;
  }

  function show(start) {
    first = start;
    const rows = shown.slice(first, first + pageSize);
    body.replaceChildren(...rows.map((row) => {
      const record = Object.fromEntries(names.map((name, index) => [name, columns[index][row]]));
      return element("tr", { onclick: () => onSelect?.(record) }, ...names.map((_, index) => cell(index, row)));
    }));
    count.textContent = rows.length
      ? `${number(first + 1)}–${number(first + rows.length)} of ${number(shown.length)}`
      : "Nothing matches";
    back.disabled = first === 0;
    next.disabled = first + pageSize >= shown.length;
  }

  // Every word must occur in the row. Whole words win, so that STE5 does not bring STE50.
  function filter() {
    const ticked = tick.checked && columns[names.indexOf(only[1])];
    shown = ticked ? ordered.filter((row) => only[2].includes(ticked[row])) : ordered;
    for (const word of spaced(box.value).split(/\s+/).filter(Boolean)) {
      const textual = columns.filter((_, index) => !numeric[index]);
      texts ??= all.map((row) => spaced(` ${textual.map((column) => column[row] ?? "").join(" ")} `));
      const wanted = texts.some((text) => text.includes(` ${word} `)) ? ` ${word} ` : word;
      shown = shown.filter((row) => texts[row].includes(wanted));
    }
    show(0);
  }

  function sort(index) {
    const now = heads[index].ariaSort;
    const descending = now ? now === "ascending" : numeric[index];
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[index].ariaSort = descending ? "descending" : "ascending";
    const values = columns[index];
    const compare = numeric[index] ? (a, b) => a - b : collator.compare;
    ordered = all.slice().sort((a, b) =>
      (values[a] === null) - (values[b] === null) || (descending ? -1 : 1) * compare(values[a], values[b]));
    filter();
  }

  show(0);
  return {
    search(text) {
      box.value = text;
      filter();
    },
    onSelect(listener) {
      onSelect = listener;
      table.classList.add("selectable");
    },
  };
};
