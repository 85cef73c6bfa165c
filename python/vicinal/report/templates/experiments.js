// The elution profiles and the dot plots of some proteins, which are given by their index.
vicinal.experiments = (host, { ids, names, pairs, complexes, elution, dots }) => {
  const { element, number } = vicinal;
  const PANELS = 6, MOST_LINES = 60, MOST_PREYS = 45, MOST_BAITS = 40;
  const byName = new Map([...names, ...ids].map((text, at) => [text.toLowerCase(), at % ids.length]));
  const box = element("input", { type: "search", className: "wide", onchange: search,
    placeholder: "Proteins or a complex, separated by commas", ariaLabel: "Proteins to draw" });
  const page = element("select", { ariaLabel: "Experiments", onchange: () => drawProfiles() });
  const note = element("span", { className: "note" });
  const legend = element("div", { className: "legend" });
  const panels = element("div", { className: "columns panels" });
  const dotPlots = dots.map((_, at) => element("div", { id: `dots-${at + 1}` }));
  const count = elution?.sizes.length ?? 0;
  for (let first = 0; first < count; first += PANELS) {
    page.append(element("option", { value: first }, `Experiments ${first + 1} to ${Math.min(first + PANELS, count)}`));
  }
  host.append(element("div", { className: "toolbar" }, box, note, ...(count > PANELS ? [page] : [])),
    legend, panels, ...dotPlots);
  let chosen = [];

  function drawProfiles() {
    const drawn = chosen.filter((protein) => protein in elution.profiles).slice(0, MOST_LINES);
    const color = (at) => PALETTE[at % PALETTE.length];
    legend.replaceChildren(...drawn.map((protein, at) =>
      element("span", {}, element("i", { style: `background: ${color(at)}` }), names[protein])));
    if (drawn.length < chosen.length) note.textContent += ` ${chosen.length - drawn.length} of these profiles are not drawn.`;
    [...panels.children].forEach((panel) => Plotly.purge(panel));
    const first = Number(page.value), sizes = elution.sizes.slice(first, first + PANELS);
    panels.replaceChildren(...sizes.map((_, at) => element("div", { id: `elution-${at + 1}` })));
    sizes.forEach((size, at) => {
      const start = elution.sizes.slice(0, first + at).reduce((sum, own) => sum + own, 0);
      const traces = drawn.map((protein, place) => ({
        y: Array.from(elution.profiles[protein].slice(start, start + size),
          (code) => (code.charCodeAt(0) - elution.zero) / elution.levels),
        x0: 1, name: names[protein], mode: "lines", hoverinfo: "name+x", line: { color: color(place), width: 1.6 },
      })).filter((trace) => trace.y.some(Boolean));
      const title = `${elution.experiments[first + at]}: ${traces.length} of ${drawn.length} detected`;
      vicinal.plot(panels.children[at], { traces, layout: {
        height: count > 1 ? 230 : 340, showlegend: false,
        title: { text: vicinal.escape(title), font: { size: 13 }, x: 0.02 },
        xaxis: { title: { text: "fraction" }, range: [1, size] },
        yaxis: { title: { text: "share of peak" }, range: [-0.02, 1.05], dtick: 0.5 },
      } });
    });
  }

  // The dots come best first. A chosen bait brings its best preys; with none chosen, every bait does.
  function drawDots({ source, bait, prey, enrichment, amount, called }, plot, proteins) {
    const all = [...bait.keys()], firsts = (items, most) => [...new Set(items)].slice(0, most);
    const isBait = new Set(bait);
    const leading = proteins.length ? proteins.filter((own) => isBait.has(own)) : firsts(bait, MOST_BAITS);
    const each = Math.max(1, Math.floor((MOST_PREYS - proteins.length) / leading.length));
    const brought = leading.flatMap((own) => all.filter((dot) => bait[dot] === own && called[dot]).slice(0, each));
    const seen = new Set(prey);
    let preys = firsts([...proteins.filter((own) => seen.has(own)), ...brought.map((dot) => prey[dot])], MOST_LINES);
    if (!preys.length && !proteins.length) preys = firsts(prey, MOST_PREYS);
    const rows = new Map(preys.map((own, at) => [own, at]));
    const baits = firsts([...leading, ...all.filter((dot) => rows.has(prey[dot])).map((dot) => bait[dot])], MOST_BAITS);
    const columns = new Map(baits.map((own, at) => [own, at]));
    const shown = all.filter((dot) => rows.has(prey[dot]) && columns.has(bait[dot]));
    const most = new Map();
    for (const dot of shown) most.set(prey[dot], Math.max(most.get(prey[dot]) ?? 0, amount[dot]));
    const of = (value) => shown.map(value);
    const axis = (items) => ({ tickvals: [...items.keys()], ticktext: vicinal.escape(items.map((own) => names[own])) });
    Plotly.purge(plot);
    vicinal.plot(plot, {
      traces: [{
        x: of((dot) => columns.get(bait[dot])), y: of((dot) => rows.get(prey[dot])), mode: "markers", hoverinfo: "text",
        text: of((dot) => `${names[prey[dot]]} with the bait ${names[bait[dot]]}\n`
          + `enrichment ${number(enrichment[dot])}, amount ${number(amount[dot])}`),
        marker: {
          size: of((dot) => 3 + 12 * Math.sqrt(amount[dot] / most.get(prey[dot]) || 0)), opacity: 1,
          color: of((dot) => enrichment[dot]), cmin: 0, colorscale: [[0, "#dbe6f1"], [1, vicinal.color("accent")]],
          colorbar: { title: { text: "enrichment" }, thickness: 12, len: 160, lenmode: "pixels", y: 1, yanchor: "top", outlinewidth: 0 },
          line: { color: vicinal.color("contrast"), width: of((dot) => (called[dot] ? 1.8 : 0)) },
        },
      }],
      layout: {
        height: 190 + 18 * Math.max(preys.length, 8), showlegend: false,
        xaxis: { ...axis(baits), side: "top", tickangle: -45, range: [-0.7, baits.length - 0.3],
          title: { text: vicinal.escape(`baits of ${source}`) } },
        yaxis: { ...axis(preys), range: [preys.length - 0.3, -0.7], title: { text: "preys" } },
      },
    });
  }

  function show(proteins, text, { remark = "", forDots = proteins } = {}) {
    [chosen, box.value, note.textContent] = [proteins, text, remark];
    if (elution) drawProfiles();
    dots.forEach((own, at) => drawDots(own, dotPlots[at], forDots));
  }

  function search() {
    const find = (word) => byName.get(word.toLowerCase()) ?? (Object.hasOwn(complexes, word.toUpperCase()) ? complexes[word.toUpperCase()] : []);
    const isFound = (word) => [find(word)].flat().length > 0;
    const words = box.value.split(",").map((word) => word.trim())
      .flatMap((word) => (isFound(word) ? word : word.split(/\s+/))).filter(Boolean);
    const lost = words.filter((word) => !isFound(word));
    show([...new Set(words.flatMap(find))], box.value, { remark: lost.length ? `Not found: ${lost.join(", ")}.` : "" });
  }

  const pairAt = (rank) => pairs.map((end) => end[rank - 1]);
  const listed = (proteins) => proteins.map((own) => names[own]).join(", ");
  const reveal = () => host.scrollIntoView({ block: "start", behavior: "smooth" });
  const opening = elution ? complexes.C1 ?? pairAt(1) : [];
  show(opening, listed(opening), { forDots: [] });
  return {
    showPair: (rank) => (show(pairAt(rank), listed(pairAt(rank))), reveal()),
    showComplex: (name) => (show(complexes[name], name), reveal()),
  };
};
