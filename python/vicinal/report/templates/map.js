// The gene map: four traces (lines, genes, experiments, search hits) and the ways to colour them.
(() => {
  const { element, escape, number, color } = vicinal;
  const byId = (id) => document.getElementById(id);
  const { genes, lines, colors, experiments, profiles, terms, leading, properties, words } = JSON.parse(byId("scene").textContent);
  const all = genes.gene.map((_, gene) => gene);
  const axes = ["x", "y", "z"].filter((axis) => axis in genes), solid = axes.length === 3;
  const GREY = "#d5dae0", MOST_NAMED = 30, FEW_NUMBERS = 8;
  const dot = Math.min(10, Math.max(2.5, 380 / Math.sqrt(all.length))) * (solid ? 0.4 : 1);
  const at = (table, rows) => Object.fromEntries(axes.map((axis) => [axis, rows.map((row) => table[axis][row] ?? null)]));
  const key = (paint, label) => element("span", {}, element("i", { style: `background: ${paint}` }), label);

  // A colouring gives each gene a colour and a note, and the legend its keys.
  function byGroups(groups) {
    const paints = all.map(() => GREY), notes = all.map(() => "");
    // Where groups overlap, the smallest shows.
    for (const { members, paint, name } of [...groups].sort((a, b) => b.members.length - a.members.length)) {
      for (const gene of members) [paints[gene], notes[gene]] = [paint, name];
    }
    const keys = groups.slice(0, MOST_NAMED).map(({ members, paint, name }) => key(paint, `${name} (${number(members.length)})`));
    if (groups.length > MOST_NAMED) keys.push(element("span", {}, `and ${number(groups.length - MOST_NAMED)} more`));
    return { marker: { color: paints }, notes, keys, order: [...all].sort((a, b) => !!notes[a] - !!notes[b]) };
  }

  function byValues(values, label, cmin, cmax) {
    const colorscale = cmin < 0 && cmax > 0
      ? [[0, color("accent")], [0.5, "#e9ebee"], [1, color("contrast")]] : [[0, "#dde5ee"], [1, "#123f6d"]];
    const order = all.filter((gene) => values[gene] !== null), gaps = all.length - order.length;
    return {
      marker: { color: values, cmin, cmax, colorscale, showscale: true, colorbar: { thickness: 10, len: 0.5, outlinewidth: 0 } },
      notes: values.map((value) => `${label}: ${value === null ? "" : number(value)}`),
      keys: [element("span", {}, gaps ? `${label}; ${number(gaps)} ${words.point}s without a value are hidden` : label)],
      order,
    };
  }

  const clusters = [...new Set(genes.cluster)].filter(Boolean).sort((a, b) => a - b);
  const ofCluster = (cluster) =>
    ({ name: `Cluster ${cluster}`, paint: colors[cluster - 1], members: all.filter((gene) => genes.cluster[gene] === cluster) });
  const ofTerm = (term, index = 1) => ({ name: term.name, paint: PALETTE[index], members: term.genes });

  function byExperiment({ low, high, codes }, name) {
    const decode = (code) => (code.charCodeAt(0) ? low + ((high - low) * (code.charCodeAt(0) - 1)) / 254 : null);
    return byValues(Array.from(atob(codes), decode), `${name} (rounded and clipped)`, low, high);
  }

  function byProperty({ name, cells }) {
    const levels = [...new Set(cells)].filter((cell) => cell !== null);
    if (levels.length > FEW_NUMBERS && levels.every((level) => typeof level === "number")) return byValues(cells, name);
    const members = Map.groupBy(all, (gene) => cells[gene]);
    levels.sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
    return byGroups(levels.map((level, index) =>
      ({ name: `${name}: ${level}`, paint: colors[index % colors.length], members: members.get(level) })));
  }

  const colourings = new Map();
  function offer(label, choices) {
    const options = choices.map(([id, text, make]) => (colourings.set(id, make), element("option", { value: id }, text)));
    if (options.length) byId("colour").append(element("optgroup", { label }, ...options));
  }
  offer("Overview", [
    ["clusters", "cluster", () => byGroups(clusters.map(ofCluster))],
    leading.length && ["terms", "leading terms", () =>
      byGroups(leading.map((id, index) => ofTerm(terms.find((term) => term.id === id), index)))],
    ["membership", "strength of membership", () => byValues(genes.membership, "membership", 0, 1)],
    genes.uncertainty && ["uncertainty", "positional uncertainty", () => byValues(genes.uncertainty, "uncertainty")],
  ].filter(Boolean));
  offer("Table of samples", properties.map((own) => [`property ${own.name}`, own.name, () => byProperty(own)]));
  offer("One cluster", clusters.map((c) => [`cluster ${c}`, `cluster ${c}`, () => byGroups([ofCluster(c)])]));
  offer("One term", terms.map((term) => [`term ${term.id}`, term.name, () => byGroups([ofTerm(term)])]));
  offer(`One ${words.feature}`, profiles.map((profile, index) => {
    const name = experiments.experiment[index];
    return [`experiment ${name}`, name, () => byExperiment(profile, name)];
  }));

  // Each word finds the gene of that name or, failing that, every gene that mentions it.
  const names = genes.gene.map((name) => name.toLowerCase());
  const symbols = all.map((gene) => genes.symbol?.[gene]?.toLowerCase());
  const texts = names.map((name, gene) => `${name} ${symbols[gene] ?? ""} ${genes.description?.[gene] ?? ""}`.toLowerCase());
  function search(query) {
    const whole = query.trim().toLowerCase();
    const words = names.includes(whole) ? [whole] : whole.split(/[\s,;]+/).filter(Boolean);
    return [...new Set(words.flatMap((word) => {
      const named = all.filter((gene) => names[gene] === word || symbols[gene] === word);
      return named.length ? named : all.filter((gene) => texts[gene].includes(word));
    }))];
  }

  function nameOf(gene) {
    const [name, symbol] = [genes.gene[gene], genes.symbol?.[gene]];
    return escape(symbol && symbol !== name ? `${symbol} (${name})` : name);
  }

  function traces(hits) {
    const type = solid ? "scatter3d" : "scattergl";
    const { marker, notes, keys, order } = colourings.get(byId("colour").value)();
    byId("keys").replaceChildren(...keys);
    const describe = (gene) => [
      `<b>${nameOf(gene)}</b>`,
      escape(genes.description?.[gene]?.slice(0, 70) ?? ""),
      genes.cluster[gene] ? `Cluster ${genes.cluster[gene]}, membership ${genes.membership[gene].toFixed(2)}` : "In no cluster",
      notes[gene] === `Cluster ${genes.cluster[gene]}` ? "" : escape(notes[gene]),
    ].filter(Boolean).join("<br>");
    const ends = lines.flatMap((gene, index) => (index % 2 ? [gene, -1] : [gene]));
    const chosen = (experiments?.selected ?? []).flatMap((selected, row) =>
      selected || byId("colour").value === `experiment ${experiments.experiment[row]}` ? [row] : []);
    return [
      { name: "lines", type, mode: "lines", ...at(genes, ends), hoverinfo: "skip", visible: byId("show-lines").checked,
        line: { color: "rgba(93, 104, 117, 0.22)", width: 0.7 } },
      { name: "genes", type, mode: "markers", ...at(genes, order), hoverinfo: "text", hovertext: order.map(describe),
        marker: { ...marker, color: order.map((gene) => marker.color[gene]), size: dot, line: { width: 0 } } },
      { name: "experiments", type, mode: "markers", ...at(experiments ?? genes, chosen), hoverinfo: "text",
        hovertext: chosen.map((row) => `<b>${escape(experiments.experiment[row])}</b><br>score ${number(experiments.score[row])}`),
        visible: byId("show-experiments").checked,
        marker: { symbol: solid ? "diamond" : "triangle-up", size: solid ? 4 : 9, color: "#fff", line: { color: color("ink"), width: 1 } } },
      { name: "found", type, mode: "markers", ...at(genes, hits), hoverinfo: "skip",
        marker: { symbol: "circle-open", size: dot + 9, color: color("ink"), line: { width: 2 } } },
    ];
  }

  const bare = { visible: false };
  const layout = {
    showlegend: false, dragmode: solid ? "orbit" : "pan", hovermode: "closest", uirevision: 1, margin: { l: 0, r: 0, t: 0, b: 0 },
    xaxis: { ...bare }, yaxis: { ...bare, scaleanchor: "x" },
    scene: { aspectmode: "data", camera: { eye: { x: 0.4, y: -0.8, z: 1.1 } }, xaxis: { ...bare }, yaxis: { ...bare }, zaxis: { ...bare } },
  };
  vicinal.plot(byId("map"), { traces: [], layout, config: { toImageButtonOptions: { format: "png", scale: 3, filename: "map" } } });
  function draw() {
    const hits = search(byId("find").value), { layout: now } = byId("map");
    byId("found").textContent = byId("find").value.trim() ? `${number(hits.length)} found` : "";
    (solid ? now.scene : now).annotations = (hits.length <= MOST_NAMED ? hits : []).map((gene) => ({
      ...Object.fromEntries(axes.map((axis) => [axis, genes[axis][gene]])),
      text: nameOf(gene), ax: 0, ay: -28, arrowhead: 0, arrowwidth: 1, standoff: 7, bgcolor: "#fff", bordercolor: color("faint"),
    }));
    Plotly.react(byId("map"), traces(hits), now);
  }
  for (const id of ["colour", "show-lines", "show-experiments", "find"]) byId(id).oninput = draw;
  draw();

  function show(id) {
    if (!colourings.has(id)) return;
    byId("colour").value = id;
    draw();
    byId("the-map").scrollIntoView();
  }
  vicinal.parts.clusters.onSelect((row) => show(`cluster ${row.Cluster}`));
  vicinal.parts.terms?.onSelect((row) => show(`term ${row.Term}`));
  vicinal.parts.experiments?.onSelect((row) => show(`experiment ${Object.values(row)[0]}`));
})();
