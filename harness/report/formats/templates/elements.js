// DOM and formatting helpers. Names and messages enter the document only as text nodes and properties, never as markup.

const getElement = (id) => document.getElementById(id);
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capitaliseText = (text) => text[0].toUpperCase() + text.slice(1);
const findSolver = (name) => DATA.solvers.find((solver) => solver.name === name);

// Keep the entries, each of the form [solver name, ...], that belong to one of `solvers`.
const filterBySolver = (entries, solvers) => entries.filter(([name]) => solvers.some((index) => DATA.solvers[index].name === name));

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const createNote = (text) => createElement("p", { className: "note" }, text);
const createSwatch = (solver) => createElement("i", { className: "swatch", style: `background:${solver.colour}` });
const createHeading = (title, subtitle) => createElement("h3", {}, `${capitaliseText(title)} `, createElement("small", {}, subtitle));

function createTable(header, rows) {
  const createRow = (tag, cells) => createElement("tr", {}, cells.map((cell) => (cell instanceof HTMLTableCellElement ? cell : createElement(tag, {}, cell))));
  return createElement("table", {}, createElement("thead", {}, createRow("th", header)), createElement("tbody", {}, rows.map((row) => createRow("td", row))));
}

function createLegendEntry(solver, suffix = "") {
  const lineStyle = { solid: "solid", dash: "dashed", dot: "dotted" }[solver.dash];
  const line = createElement("i", { className: "legend-line", style: `border-top-style:${lineStyle};border-top-color:${solver.colour}` });
  return createElement("span", {}, line, solver.label + suffix);
}

const THREE_DIGIT_FORMAT = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const SHORT_FORMAT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function formatSeconds(value, numberFormat = THREE_DIGIT_FORMAT) {
  const seconds = Number(value.toPrecision(3));
  const [unit, scale] = seconds >= 1 ? ["s", 1] : seconds >= 1e-3 ? ["ms", 1e3] : ["µs", 1e6];
  return `${seconds ? numberFormat.format(seconds * scale) : 0} ${unit}`;
}
