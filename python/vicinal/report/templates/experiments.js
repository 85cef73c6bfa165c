// The elution profiles and the dot plots of some proteins, which are given by their index.
vicinal.experiments = (host, { ids, names, pairs, complexes, elution, dots }) => {
  const { element, number } = vicinal;
  const PANELS = 6, MOST_LINES = 60, MOST_PREYS = 45, MOST_BAITS = 40;
  // A group such as P1;P2 answers to each member, unless that is another protein's name.
  const spellings = [...names, ...ids].map((text, at) => [text.toLowerCase(), at % ids.length]);
  const byName = new Map([...spellings.flatMap(([text, own]) => text.split(";").map((part) => [part, own])), ...spellings]);
  names = names.map((name) => name.split(";")[0]);
  const box = element("input", { type: "search", className: "wide", onchange: search,
    placeholder: "Proteins or a complex, separated by commas", ariaLabel: "Proteins to draw" });
  const page = element("select", { ariaLabel: "Experiments", hidden: true });
  const note = element("span", { className: "note" });
  const legend = element("div", { className: "legend" });
  const panels = element("div", { className: "columns panels" });
  const dotPlots = dots.map((_, at) => element("div", { id: `dots-${at + 1}` }));
  host.append(element("div", { className: "toolbar" }, box, note, page), legend, panels,
    ...dotPlots.map((plot) => element("div", { className: "scroll" }, plot)));

  function drawProfiles(proteins) {
    const drawn = proteins.filter((protein) => protein in elution.profiles).slice(0, MOST_LINES);
    const color = (at) => PALETTE[at % PALETTE.length];
    legend.replaceChildren(...drawn.map((protein, at) =>
      element("span", {}, element("i", { style: `background: ${color(at)}` }), names[protein])));
    let end = 0;
    const detecting = elution.sizes.map((size, experiment) => {
      end += size;
      const traces = drawn.map((protein, at) => ({
        y: Array.from(elution.profiles[protein].slice(end - size, end),
          (code) => (code.charCodeAt(0) - elution.zero) / elution.levels),
        x: elution.numbers.slice(end - size, end), name: names[protein], mode: "lines", hoverinfo: "name+x", line: { color: color(at), width: 1.6 },
      })).filter((trace) => trace.y.some(Boolean));
      return { traces, title: `${elution.experiments[experiment]}: ${traces.length} of ${drawn.length} detected` };
    }).filter(({ traces }) => traces.length);
    if (drawn.length < proteins.length) note.append(` ${proteins.length - drawn.length} of the profiles did not fit this page.`);
    if (drawn.length) note.append(` Detected in ${detecting.length} of ${elution.sizes.length} experiments.`);

    const starts = [...detecting.keys()].filter((at) => at % PANELS === 0);
    page.replaceChildren(...starts.map((first) =>
      element("option", { value: first }, `${first + 1} to ${Math.min(first + PANELS, detecting.length)}`)));
    page.hidden = starts.length < 2;
    page.onchange = () => {
      const shown = detecting.slice(Number(page.value)).slice(0, PANELS);
      [...panels.children].forEach((panel) => Plotly.purge(panel));
      panels.replaceChildren(...shown.map((_, at) => element("div", { id: `elution-${at + 1}` })));
      shown.forEach(({ traces, title }, at) => vicinal.plot(panels.children[at], {
        traces: structuredClone(traces),
        layout: {
          height: 260, showlegend: false, title: { text: vicinal.escape(title), font: { size: 13 }, x: 0.02 },
          xaxis: { title: { text: "fraction" } },
          yaxis: { title: { text: "share of peak" }, range: [-0.02, 1.05], dtick: 0.5 },
        },
      }));
    };
    page.onchange();
  }

  // The dots come best first. A bait chosen alone or in a pair brings its best preys; with none chosen, all do.
  function drawDots({ source, bait, prey, enrichment, amount, called }, plot, proteins) {
    const all = [...bait.keys()], firsts = (items, most) => [...new Set(items)].slice(0, most);
    const isBait = new Set(bait);
    const leading = proteins.length ? proteins.filter((own) => isBait.has(own)) : firsts(bait, MOST_BAITS);
    const each = proteins.length > 2 ? 0 : Math.ceil(MOST_PREYS / leading.length / (proteins.length ? 3 : 1));
    const seen = new Set(prey), taken = new Set(proteins.filter((own) => seen.has(own)));
    for (const own of leading) {
      const best = all.filter((dot) => bait[dot] === own && !taken.has(prey[dot])).slice(0, each);
      for (const dot of best) taken.add(prey[dot]);
    }
    const preys = firsts(taken, MOST_LINES);
    const rows = new Map(preys.map((own, at) => [own, at]));
    const baits = firsts([...leading, ...all.filter((dot) => rows.has(prey[dot])).map((dot) => bait[dot])], MOST_BAITS);
    const columns = new Map(baits.map((own, at) => [own, at]));
    const shown = all.filter((dot) => rows.has(prey[dot]) && columns.has(bait[dot]));
    const most = new Map();
    for (const dot of shown) most.set(prey[dot], Math.max(most.get(prey[dot]) ?? 0, amount[dot]));
    const of = (value) => shown.map(value);
    const axis = (items) => ({ tickvals: [...items.keys()], ticktext: vicinal.escape(items.map((own) => names[own])) });
    Plotly.purge(plot);
    plot.style.cssText = `min-width: ${280 + 18 * baits.length}px; max-width: ${380 + 40 * baits.length}px`;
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
    [box.value, note.textContent] = [text, remark];
    if (elution) drawProfiles(proteins);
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
