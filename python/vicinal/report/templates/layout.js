// Places for the nodes of a graph, with edges about one unit long. The same graph gets the same places.
vicinal.layout = (nodes, neighbours, aspect) => {
  const LARGEST_EXACT = 300;
  const x = new Float64Array(neighbours.length).fill(NaN), y = x.slice();
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;

  function hopsFrom(source) {
    const hops = new Map([[source, 0]]);
    for (const [node, distance] of hops) {
      for (const other of neighbours[node]) if (!hops.has(other)) hops.set(other, distance + 1);
    }
    return hops;
  }

  // Distances on the page follow path lengths: stress, lowered one pair at a time.
  function byStress(members) {
    const pairs = members.flatMap((a) => [...hopsFrom(a)].filter(([b]) => a < b).map(([b, d]) => [a, b, d]));
    const widest = pairs.reduce((most, pair) => Math.max(most, pair[2]), 1) ** 2;
    for (let pass = 0; pass < 30; pass++) {
      const rate = widest * (0.05 / widest) ** (pass / 29);
      for (let k = pairs.length - 1; k >= 0; k--) {
        const pick = Math.floor(random() * (k + 1));
        [pairs[k], pairs[pick]] = [pairs[pick], pairs[k]];
        const [a, b, wanted] = pairs[k];
        const dx = x[a] - x[b], dy = y[a] - y[b], length = Math.hypot(dx, dy) || 1e-9;
        const step = (Math.min(1, rate / wanted ** 2) * (length - wanted)) / (2 * length);
        x[a] -= step * dx; y[a] -= step * dy; x[b] += step * dx; y[b] += step * dy;
      }
    }
  }

  // In time linear in the edges: neighbours attract, and nodes drawn at random repel.
  function byForces(members) {
    const passes = 300;
    for (let pass = 0; pass < passes; pass++) {
      const rate = 1 - pass / passes;
      for (const a of members) {
        const near = neighbours[a];
        for (let k = 0; k < 14; k++) {
          const pool = k < 4 ? near : members, b = pool[Math.floor(random() * pool.length)];
          const dx = x[a] - x[b], dy = y[a] - y[b], square = dx * dx + dy * dy;
          const step = rate * (k < 4 ? -0.9 / (1 + square) : 0.6 / ((0.05 + square) * (1 + square)));
          x[a] += step * dx; y[a] += step * dy;
        }
      }
    }
    const middle = (values) => values.sort((a, b) => a - b)[values.length >> 1];
    const cx = middle(members.map((a) => x[a])), cy = middle(members.map((a) => y[a]));
    const radius = middle(members.map((a) => Math.hypot(x[a] - cx, y[a] - cy)));
    for (const a of members) {
      // Far stragglers are drawn in, so that they do not shrink the rest.
      const far = Math.hypot(x[a] - cx, y[a] - cy) / radius || 1;
      const scale = (0.6 * Math.sqrt(members.length) * Math.tanh(far / 2)) / (far * radius);
      x[a] = (x[a] - cx) * scale; y[a] = (y[a] - cy) * scale;
    }
  }

  const boxes = [];
  for (const start of nodes) {
    if (!Number.isNaN(x[start])) continue;
    const members = [...hopsFrom(start).keys()];
    for (const node of members) [x[node], y[node]] = [random(), random()];
    (members.length > LARGEST_EXACT ? byForces : byStress)(members);
    boxes.push({ members, ...vicinal.bounds(members, x, y) });
  }

  // Components fill shelves, the tallest first.
  boxes.sort((a, b) => b.height - a.height);
  const area = boxes.reduce((sum, box) => sum + (box.width + 1) * (box.height + 1), 0);
  const shelf = boxes.reduce((most, box) => Math.max(most, box.width + 1), Math.sqrt(area * aspect));
  let left = 0, top = 0, bottom = 0;
  for (const box of boxes) {
    if (left + box.width > shelf) [left, top] = [0, bottom];
    for (const node of box.members) [x[node], y[node]] = [x[node] + left - box.left, y[node] + top - box.top];
    left += box.width + 1;
    bottom = Math.max(bottom, top + box.height + 1);
  }
  return { x, y };
};

vicinal.bounds = (nodes, x, y) => {
  const least = (values) => nodes.reduce((low, node) => Math.min(low, values[node]), Infinity);
  const most = (values) => nodes.reduce((high, node) => Math.max(high, values[node]), -Infinity);
  const left = least(x), top = least(y);
  return { left, top, width: most(x) - left, height: most(y) - top };
};
