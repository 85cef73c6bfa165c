// A network on a canvas. A scene (places, view, selection) may be shared by several drawings.
vicinal.drawing = (host, { graph, legend, around, like, placeholder }) => {
  const { element, color } = vicinal;
  const NEIGHBOURHOOD = 60;
  const { names, a, b } = graph;
  const allEdges = a.map((_, edge) => edge);
  const labels = graph.labels ?? names, group = (node) => graph.group?.[node] ?? null;
  const nodeOf = new Map([labels, names].flatMap((own) => own.map((name, node) => [name.toLowerCase(), node])));
  names.forEach((name, node) => nodeOf.set(name, node));
  const scene = like ? vicinal.parts[like].scene
    : { painters: [], listeners: [], selected: -1, hovered: -1, local: around !== null };
  let edges = allEdges, neighbours = adjacency(edges), followed, drag;
  const everyNeighbour = neighbours;
  scene.guide ??= everyNeighbour;

  const canvas = element("canvas", { role: "img", ariaLabel: "A drawing of the network" });
  const box = element("input", { type: "search", placeholder, ariaLabel: placeholder });
  const status = element("span", { className: "note" });
  const reset = element("button", { onclick: () => (fit(scene.nodes), repaint()) }, "Fit");
  const keys = legend.map((label, index) =>
    element("span", {}, element("i", { style: `background: ${PALETTE[index]}` }), label));
  const dots = (like ? [] : graph.groupNames ?? []).flatMap((label, index) => label === null ? [] :
    element("span", {}, element("i", { style: `background: ${PALETTE[index]}; width: 9px; height: 9px; border-radius: 50%` }), label));
  host.append(element("div", { className: "toolbar" }, ...(like ? [] : [box]), status, reset), canvas,
    element("div", { className: "legend note" }, ...keys, ...dots));

  function adjacency(among) {
    const lists = names.map(() => []);
    for (const edge of among) {
      lists[a[edge]].push(b[edge]);
      lists[b[edge]].push(a[edge]);
    }
    return lists;
  }

  function place(nodes) {
    scene.nodes = nodes;
    const inside = new Set(nodes), lists = scene.guide.map((list, node) =>
      inside.has(node) ? list.filter((other) => inside.has(other)) : []);
    Object.assign(scene, vicinal.layout(nodes, lists, canvas.clientWidth / canvas.clientHeight || 1));
    fit(nodes);
  }

  // Keeps the edges among the scene's nodes.
  function follow() {
    if (followed === scene.nodes) return;
    const inside = new Set((followed = scene.nodes));
    edges = allEdges.filter((edge) => inside.has(a[edge]) && inside.has(b[edge]));
    neighbours = adjacency(edges);
  }

  function fit(nodes) {
    const { left, top, width, height } = vicinal.bounds(nodes, scene.x, scene.y);
    const zoom = Math.min((canvas.clientWidth - 130) / width, (canvas.clientHeight - 50) / height, 150);
    scene.view = { x: left + width / 2, y: top + height / 2, zoom: zoom > 0 ? zoom : 1 };
  }

  function select(node, move) {
    scene.selected = node;
    if (scene.local && node >= 0) {
      const near = new Set([node, ...scene.guide[node].slice(0, NEIGHBOURHOOD)]);
      for (const other of scene.guide[node].flatMap((partner) => scene.guide[partner])) {
        if (near.size < NEIGHBOURHOOD / 2) near.add(other);
      }
      place([...near]);
    } else if (move && node >= 0 && scene.nodes.length > NEIGHBOURHOOD) {
      fit([node, ...neighbours[node]]);
    }
    repaint();
  }

  function choose(node, move) {
    select(node, move);
    for (const listener of scene.listeners) listener(names[node] ?? "");
  }

  const screenX = (node) => (scene.x[node] - scene.view.x) * scene.view.zoom + canvas.clientWidth / 2;
  const screenY = (node) => (scene.y[node] - scene.view.y) * scene.view.zoom + canvas.clientHeight / 2;
  const repaint = () => scene.painters.forEach((painter) => painter());

  function paint() {
    follow();
    const { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const { view, nodes, selected, hovered } = scene;
    const x = scene.x.map((value) => (value - view.x) * view.zoom + width / 2);
    const y = scene.y.map((value) => (value - view.y) * view.zoom + height / 2);
    const focus = hovered >= 0 ? hovered : selected;
    const lit = new Set(focus >= 0 ? [focus, ...neighbours[focus]] : []);
    const dim = focus >= 0 && !scene.local ? 0.25 : 1;
    const size = Math.min(1, Math.max(0.25, view.zoom / 45));
    const radius = (node) => size * Math.min(9, 3.5 + 0.7 * Math.sqrt(neighbours[node].length));
    const [ink, muted] = [color("ink"), color("muted")];

    for (const edge of edges) {
      const weight = graph.weight?.[edge] ?? 0.4, touched = a[edge] === focus || b[edge] === focus;
      pen.globalAlpha = touched ? 0.95 : dim * (0.35 + 0.2 * size);
      pen.strokeStyle = PALETTE[(graph.kind?.[edge] ?? Number(weight < 0)) % PALETTE.length];
      pen.lineWidth = (touched ? 1 : size) * (0.7 + 2.6 * Math.abs(weight));
      pen.beginPath();
      pen.moveTo(x[a[edge]], y[a[edge]]);
      pen.lineTo(x[b[edge]], y[b[edge]]);
      pen.stroke();
    }
    const visible = nodes.filter((node) => x[node] > 0 && x[node] < width && y[node] > 0 && y[node] < height);
    for (const node of visible) {
      pen.globalAlpha = lit.has(node) ? 1 : dim;
      pen.fillStyle = node === focus ? ink : group(node) === null ? muted : PALETTE[group(node) % PALETTE.length];
      pen.beginPath();
      pen.arc(x[node], y[node], radius(node) + (node === focus ? 2 : 0), 0, 2 * Math.PI);
      pen.fill();
    }

    // Names go to the focus, then to the best connected, wherever they cover no node and no other name.
    const priority = (node) => (node === focus) * 2e9 + lit.has(node) * 1e9 + neighbours[node].length;
    const taken = visible.map((node) => [x[node] - radius(node), x[node] + radius(node), y[node], radius(node)]);
    const isFree = (left, span, at) => left > 2 && left + span < width - 2 && at > 7 && at < height - 7 &&
      !taken.some(([l, r, middle, half]) => left < r + 2 && left + span + 2 > l && Math.abs(middle - at) < half + 6);
    Object.assign(pen, { font: `12px ${getComputedStyle(host).fontFamily}`, textBaseline: "middle",
      lineJoin: "round", lineWidth: 3, strokeStyle: "#fff", fillStyle: ink });
    visible.sort((p, q) => priority(q) - priority(p));
    const most = visible.length + Math.max(lit.size, visible.length > 120 ? 20 : 120);
    for (const node of visible.slice(0, 400)) {
      if (taken.length >= most) break;
      const text = labels[node].length > 28 ? `${labels[node].slice(0, 27)}…` : labels[node];
      const span = pen.measureText(text).width, gap = radius(node) + 4, centred = x[node] - span / 2;
      const spots = [[x[node] + gap, y[node]], [x[node] - gap - span, y[node]], [centred, y[node] - gap - 4], [centred, y[node] + gap + 4]];
      const [left, at] = spots.find(([left, at]) => isFree(left, span, at)) ?? [];
      if (left === undefined) continue;
      taken.push([left - 2, left + span + 2, at, 8]);
      pen.globalAlpha = lit.has(node) ? 1 : dim;
      pen.strokeText(text, left, at);
      pen.fillText(text, left, at);
    }
    const links = (count) => `${vicinal.number(count)} link${count === 1 ? "" : "s"}`;
    status.textContent = focus >= 0 ? `${labels[focus]}: ${links(everyNeighbour[focus].length)}` : links(edges.length);
  }

  function nodeAt({ offsetX, offsetY }) {
    let nearest = -1, best = 12;
    for (const node of scene.nodes) {
      const distance = Math.hypot(screenX(node) - offsetX, screenY(node) - offsetY);
      if (distance < best) [nearest, best] = [node, distance];
    }
    return nearest;
  }

  function hover(node) {
    if (node === scene.hovered) return;
    scene.hovered = node;
    canvas.style.cursor = node >= 0 ? "pointer" : "";
    repaint();
  }

  canvas.onpointerdown = (event) => (drag = { x: event.offsetX, y: event.offsetY, from: { ...scene.view } });
  canvas.onpointerleave = () => ((drag = null), hover(-1));
  canvas.onpointermove = (event) => {
    if (!drag) return hover(nodeAt(event));
    const dx = event.offsetX - drag.x, dy = event.offsetY - drag.y, { x, y, zoom } = drag.from;
    drag.moved ||= Math.hypot(dx, dy) > 4;
    scene.view = { x: x - dx / zoom, y: y - dy / zoom, zoom };
    repaint();
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.moved) choose(nodeAt(event), false);
    scene.engaged = true;
    drag = null;
  };
  // Until the drawing has been clicked, the wheel scrolls the page.
  canvas.addEventListener("wheel", (event) => {
    if (!scene.engaged && !event.ctrlKey) return;
    event.preventDefault();
    const { x, y, zoom } = scene.view, closer = zoom * Math.exp(-event.deltaY / 400), shift = 1 / zoom - 1 / closer;
    scene.view = { x: x + (event.offsetX - canvas.clientWidth / 2) * shift,
      y: y + (event.offsetY - canvas.clientHeight / 2) * shift, zoom: closer };
    repaint();
  }, { passive: false });
  host.onpointerleave = () => (scene.engaged = false);
  const find = (name) => nodeOf.get(name) ?? nodeOf.get(name.trim().toLowerCase()) ?? -1;
  box.oninput = () => {
    choose(find(box.value), true);
    if (box.value && scene.selected < 0) status.textContent = "No such name in this drawing";
  };

  scene.painters.push(paint);
  if (!like) place(scene.local ? [] : names.map((_, node) => node));
  select(like ? scene.selected : scene.local ? find(around) : -1, false);
  new ResizeObserver(paint).observe(canvas);
  return {
    scene,
    select: (name) => select(find(name), true),
    onSelect: (listener) => scene.listeners.push(listener),
  };
};
