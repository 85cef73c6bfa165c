// What every page shares. Users' text enters the document only as text nodes.
const vicinal = {
  parts: Object.create(null),

  element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  },

  color: (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),

  number(value) {
    if (Number.isInteger(value) || Math.abs(value) >= 999.5) {
      return Math.round(value).toLocaleString("en-US");
    }
    return Math.abs(value) < 0.001 ? value.toExponential(1) : value.toPrecision(3);
  },

  // Plotly reads tags and links in text.
  escape(value) {
    if (Array.isArray(value)) return value.map(vicinal.escape);
    if (typeof value !== "string") return value;
    return value.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`).replace(/\n/g, "<br>");
  },

  plot(host, { traces, layout, config }) {
    for (const trace of traces) {
      for (const key of ["text", "hovertext", "name", "x", "y"]) {
        if (key in trace) trace[key] = vicinal.escape(trace[key]);
      }
    }
    const axis = {
      automargin: true,
      gridcolor: "#edf0f3",
      linecolor: vicinal.color("faint"),
      zeroline: false,
      title: { standoff: 10 },
      tickfont: { color: vicinal.color("muted") },
    };
    const template = {
      layout: {
        colorway: PALETTE,
        font: { family: getComputedStyle(host).fontFamily, size: 13, color: vicinal.color("ink") },
        hoverlabel: { bgcolor: "#fff", font: { color: vicinal.color("ink") } },
        legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
        margin: { l: 10, r: 10, t: 30, b: 10 },
        xaxis: axis,
        yaxis: axis,
      },
    };
    const defaults = {
      displaylogo: false,
      responsive: true,
      showSendToCloud: false,
      modeBarButtonsToRemove: ["lasso2d", "select2d", "autoScale2d"],
      toImageButtonOptions: { format: "svg", filename: host.id },
    };
    Plotly.newPlot(host, traces, { template, ...layout }, { ...defaults, ...config });
    return host;
  },

  start(builders) {
    for (const host of document.querySelectorAll("[data-part]")) {
      const data = JSON.parse(host.firstElementChild.textContent);
      host.replaceChildren();
      vicinal.parts[host.id] = builders[host.dataset.part](host, data);
    }
    document.querySelectorAll("section > h2").forEach((heading, index) => {
      const section = heading.parentElement;
      section.id ||= `section-${index + 1}`;
      const label = section.dataset.short ?? heading.textContent;
      document.querySelector("nav > div").append(vicinal.element("a", { href: `#${section.id}` }, label));
    });
  },
};
