// Charts are queued, and drawn one at a time after the text and tables, so that they never block the page.

const pendingCharts = new Map();
const PLOTLY_CONFIG = { displayModeBar: false, responsive: true };

// Plotly parses its labels as markup and templates.
const escapeLabel = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

function createChart(label, traces, layout) {
  const element = createElement("div", { className: "chart", role: "img", ariaLabel: label });
  const axisDefaults = { gridcolor: "#eaeef2", linecolor: "#afb8c1", zeroline: false, fixedrange: true, automargin: true };
  pendingCharts.set(element, [traces, {
    margin: { l: 55, r: 20, t: 8, b: 42 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1b1f24" },
    showlegend: false,
    hovermode: "closest",
    ...layout,
    xaxis: { ...axisDefaults, ...layout.xaxis },
    yaxis: { ...axisDefaults, ...layout.yaxis },
  }]);
  if (pendingCharts.size === 1) setTimeout(drawPendingCharts);
  return element;
}

function drawNextChart() {
  const [[element, [traces, layout]]] = pendingCharts;
  pendingCharts.delete(element);
  if (!element.isConnected) return;
  // Loading Plotly takes longer than the rest of the page, so it is deferred until the first chart is drawn.
  if (!window.Plotly) document.head.append(createElement("script", { textContent: getElement("plotly").textContent }));
  Plotly.newPlot(element, traces, layout, PLOTLY_CONFIG);
}

function drawPendingCharts() {
  if (document.readyState !== "complete") return addEventListener("load", () => setTimeout(drawPendingCharts, 100));
  if (pendingCharts.size) drawNextChart();
  if (pendingCharts.size) setTimeout(drawPendingCharts);
}

// Replace the children of the element `id`, and free the charts among them.
function replaceContent(id, children) {
  for (const chart of getElement(id).querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  getElement(id).replaceChildren(...children.filter(Boolean));
}

addEventListener("beforeprint", () => {
  while (pendingCharts.size) drawNextChart();
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => document.querySelectorAll(".main-svg").forEach((svg) => svg.removeAttribute("viewBox")));

// Return a logarithmic axis with at most about six ticks at round values.
function buildLogAxis(title, values, formatTick) {
  const low = Math.log10(values.reduce((a, b) => Math.min(a, b), Infinity));
  const high = Math.log10(values.reduce((a, b) => Math.max(a, b), 0));
  const padding = Math.max(0.04 * (high - low), (0.7 - (high - low)) / 2);
  const tickvals = [];
  for (let exponent = Math.floor(low - padding); exponent <= high + padding; exponent += Math.ceil((high - low) / 6) || 1) {
    for (const digit of high - low < 2 ? [1, 2, 5] : [1]) tickvals.push(Number(`${digit}e${exponent}`));
  }
  return { type: "log", title: { text: title }, range: [low - padding, high + padding], tickvals, ticktext: tickvals.map(formatTick) };
}

const buildTimeAxis = (values) => buildLogAxis("time", values, (value) => formatSeconds(value, SHORT_FORMAT));

function buildLineTrace(solver, x, y, hoverTemplate, overrides = {}) {
  return {
    x, y, mode: "lines+markers", hovertemplate: `${escapeLabel(solver.label)}: ${hoverTemplate}<extra></extra>`,
    marker: { color: solver.colour, symbol: solver.marker, size: 6 },
    ...overrides,
    line: { color: solver.colour, dash: { solid: "solid", dash: "6px,3px", dot: "2px,2px" }[solver.dash], width: 2, ...overrides.line },
  };
}

function createProfileChart(category, { ratiosBySolver, problemCount }) {
  const maxX = 1.3 * Math.max(2, ...ratiosBySolver.map(([, ratios]) => ratios.at(-1) ?? 1));
  const traces = ratiosBySolver.map(([solver, ratios]) => {
    const y = [0, ...ratios.map((_, index) => (index + 1) / problemCount), ratios.length / problemCount];
    return buildLineTrace(DATA.solvers[solver], [1, ...ratios, maxX], y, "%{y:.0%} within %{x:.3r}×", { mode: "lines", line: { shape: "hv" } });
  });
  return createChart(`Performance profile, ${category}`, traces, {
    xaxis: buildLogAxis("time over the fastest", [1, maxX], (value) => `${SHORT_FORMAT.format(value)}×`),
    yaxis: { title: { text: "problems" }, tickformat: ".0%", range: [-0.03, 1.03] },
  });
}

function createGrowthChart(series, fits) {
  const traces = fits.map(([name, [rowCounts, times]]) => buildLineTrace(findSolver(name), rowCounts, times, "%{y:.3s}s at %{x:,} rows"));
  return createChart(`Time against rows, ${series}`, traces, {
    xaxis: buildLogAxis("rows", traces.flatMap((trace) => trace.x), SHORT_FORMAT.format),
    yaxis: buildTimeAxis(traces.flatMap((trace) => trace.y)),
  });
}

function createAccuracyChart(curves, target) {
  const traces = curves.map(([name, points]) =>
    buildLineTrace(findSolver(name), points.map(([seconds]) => seconds), points.map(([, accuracy]) => accuracy), "%{y:.1e} in %{x:.3s}s"));
  return createChart("Accuracy against time", traces, {
    xaxis: buildTimeAxis(traces.flatMap((trace) => trace.x)),
    yaxis: buildLogAxis("accuracy (lower is better)", [target, ...traces.flatMap((trace) => trace.y)], (value) => value.toExponential(0).replace("+", "")),
    shapes: [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: target, y1: target, line: { color: "#59636e", width: 1, dash: "dot" } }],
  });
}

// The argument is the output of `encode_picture` in content/problem_details.py.
function createBoundaryChart({ ranges, points, labels, support, decisionDeltas }) {
  const toCoordinate = (axis, fraction) => ranges[axis][0] + fraction * (ranges[axis][1] - ranges[axis][0]);
  const z = decisionDeltas.map((row) => { let sum = 0; return row.map((delta) => (sum += delta) / DATA.decisionScale); });
  const grid = z.length && {
    type: "contour", z, showscale: false, hoverinfo: "skip",
    x: z[0].map((_, j) => toCoordinate(0, j / (z[0].length - 1))), y: z.map((_, i) => toCoordinate(1, i / (z.length - 1))),
  };
  const contours = !grid ? [] : [
    { ...grid, contours: { start: -1, end: 1, size: 2, coloring: "fill" }, line: { color: "#59636e", width: 1, dash: "dash" },
      zmin: -2, zmax: 2, colorscale: [[0, "#eceff2"], [0.5, "#fff"], [1, "#fbf3dc"]] },
    { ...grid, contours: { start: 0, end: 0, size: 1, coloring: "none" }, line: { color: "#1b1f24", width: 2 } },
  ];
  const [x, y] = points.map((values, axis) => values.map((value) => toCoordinate(axis, value / DATA.pointScale)));
  const marker = {
    symbol: labels.map((label) => (label > 0 ? "circle" : "square")),
    color: labels.map((label) => (label > 0 ? "#d9a521" : "#8794a1")),
    size: support.map((isSupportVector) => (isSupportVector ? 8 : 6)),
    line: { color: "#000", width: support.map((isSupportVector) => (isSupportVector ? 1.3 : 0)) },
  };
  const aspectRatio = (ranges[0][1] - ranges[0][0]) / (ranges[1][1] - ranges[1][0]);
  const scaleOptions = aspectRatio > 1 / 3 && aspectRatio < 3 ? { scaleanchor: "x" } : {}; // equal scales show the margin undistorted
  return createChart("Decision boundary", [...contours, { x, y, mode: "markers", marker, hoverinfo: "x+y" }], {
    xaxis: { title: { text: "feature 1" }, range: ranges[0], showgrid: false, constrain: "domain" },
    yaxis: { title: { text: "feature 2" }, range: ranges[1], showgrid: false, constrain: "domain", ...scaleOptions },
  });
}
