// The controls, and the sections that depend on them. Solvers and problems are indices into DATA.solvers and DATA.problems.

const state = { groupIndex: 0, solvers: [], problems: [], selectedProblem: undefined, sort: { key: null, sign: 1 } };
const getCurrentGroup = () => DATA.groups[state.groupIndex];

function createRankingCard(category, rows) {
  const { ranking, solvers, scoredCount } = rankSolvers(rows, state.solvers);
  const logEndpoints = ranking.flatMap(({ time }) => [Math.max(time[0], time[1] / 10), time[2]]).map(Math.log);
  const [minLog, maxLog] = [Math.min(...logEndpoints), Math.max(...logEndpoints)];
  const toPercent = (logTime) => (90 * (logTime - minLog)) / Math.max(maxLog - minLog, 1);
  const tableRows = ranking.map(({ solver, time: [low, estimate, high], certifiedCount, decidedCount, rank, mark }, index) => {
    const solverData = DATA.solvers[solver], [barStart, barEnd] = logEndpoints.slice(2 * index).map(toPercent);
    const bar = createElement("i", { style: `left:${barStart}%;width:${barEnd - barStart}%;background:${solverData.colour}` });
    return [
      certifiedCount ? `${mark}${rank}` : "–",
      createElement("td", { className: rank === 1 && certifiedCount && mark !== "?" ? "align-l bold" : "align-l", title: solverData.name }, createSwatch(solverData), solverData.label),
      createElement("td", { className: certifiedCount < decidedCount ? "failed" : "" }, `${certifiedCount}/${decidedCount}`),
      formatSeconds(estimate),
      createElement("td", { className: "muted" }, certifiedCount ? `+${SHORT_FORMAT.format(Math.round(100 * (high / estimate - 1)))}/−${Math.round(100 * (1 - low / estimate))}%` : "–"),
      createElement("td", { className: "interval-bar", title: `${formatSeconds(low)} to ${formatSeconds(high)}` }, bar),
    ];
  });
  const undeclaredNames = state.solvers.filter((solver) => !solvers.includes(solver)).map((solver) => DATA.solvers[solver].name);
  const scope = scoredCount === rows.length ? formatCount(scoredCount, "problem") : `${scoredCount} of ${formatCount(rows.length, "problem")} scored`;
  const header = ["#", createElement("th", { className: "align-l" }, "solver"), "certified", "time", "interval", ""];
  const card = createElement("div", {}, createHeading(category, scope),
    tableRows.length ? createTable(header, tableRows) : createNote("No problem was decided for every solver shown."),
    undeclaredNames.length && createNote(`Not entered: ${undeclaredNames.join(", ")}.`));
  card.dataset.category = category;
  return card;
}

function renderScores() {
  const group = getCurrentGroup();
  const problems = state.problems.filter((problem) => !group.isTrivial[problem]);
  const categories = DATA.categories
    .map((category) => [category, problems.filter((problem) => DATA.problems[problem].category === category).map((problem) => group.cells[problem])])
    .filter(([, rows]) => rows.length);
  replaceContent("rankings", categories.length ? categories.map(([category, rows]) => createRankingCard(category, rows)) : [createNote("No problem to rank.")]);
  document.querySelector("#profiles .legend").replaceChildren(...state.solvers.map((solver) => createLegendEntry(DATA.solvers[solver])));
  replaceContent("profile-charts", categories.map(([category, rows]) => {
    const profile = computePerformanceProfile(rows, state.solvers);
    const heading = createHeading(category, formatCount(profile.problemCount, "problem"));
    return profile.problemCount && createElement("div", {}, heading, createProfileChart(category, profile));
  }));
}

function createTimingRow(problem) {
  const { name, rows, features } = DATA.problems[problem], group = getCurrentGroup(), row = group.cells[problem];
  const leaders = findLeaders(row, state.solvers), bestTime = findBestTime(row, state.solvers);
  const cells = state.solvers.map((solver) => {
    const cell = row[solver];
    if (!cell) return createElement("td", { className: "muted" }, "–");
    if (!isCertified(cell)) return createElement("td", { className: cell.cost ? "failed" : "muted", title: cell.reason }, cell.text);
    if (leaders.has(solver)) return createElement("td", { className: leaders.get(solver) === "?" ? "" : "bold" }, cell.text + leaders.get(solver));
    const ratio = cell.cost[1] / bestTime, level = [2, 10, 100].filter((threshold) => ratio >= threshold).length;
    return createElement("td", { className: `slowdown-${level}`, title: `${SHORT_FORMAT.format(ratio)}× the fastest` }, cell.text);
  });
  const nameCell = createElement("td", { title: name }, createElement("button", { value: problem }, name), group.isTrivial[problem] && createElement("small", {}, " trivial"));
  return [nameCell, createElement("td", { className: "muted" }, `${rows.toLocaleString("en")} × ${features.toLocaleString("en")}`), ...cells];
}

function sortProblems() {
  const { key, sign } = state.sort, { problems } = DATA;
  if (key === null) return state.problems;
  if (key === "problem") return state.problems.toSorted((a, b) => sign * problems[a].name.localeCompare(problems[b].name, "en", { numeric: true }));
  // In both directions, failures are listed worst first, and problems that the solver did not enter are last.
  const getCellKey = (cell) => (isCertified(cell) ? cell.cost[1] : cell ? 1e12 + sign * -cell.severity : sign * 1e13);
  const getSortKey = (index) => (key === "size" ? problems[index].rows * problems[index].features : getCellKey(getCurrentGroup().cells[index][key]));
  return state.problems.toSorted((a, b) => sign * (getSortKey(a) - getSortKey(b)));
}

function renderTimings() {
  const createHeaderCell = (key, label, colour) => {
    const isActive = state.sort.key === key;
    const onclick = () => {
      state.sort = { key, sign: isActive ? -state.sort.sign : 1 };
      renderTimings();
      document.querySelector("[aria-sort] button").focus();
    };
    const ariaSort = isActive ? (state.sort.sign > 0 ? "ascending" : "descending") : null;
    return createElement("th", { ariaSort, style: colour ? `border-bottom:3px solid ${colour}` : "" }, createElement("button", { onclick }, label));
  };
  const solverCells = state.solvers.map((solver) => createHeaderCell(solver, DATA.solvers[solver].label, DATA.solvers[solver].colour));
  const header = [createHeaderCell("problem", "problem"), createHeaderCell("size", "size"), ...solverCells];
  getElement("timing-table").replaceChildren(createTable(header, sortProblems().map(createTimingRow)));
}

function renderGrowth() {
  const { growth } = getCurrentGroup();
  getElement("growth").hidden = document.querySelector('[href="#growth"]').hidden = !growth.length;
  replaceContent("growth-charts", growth.map(([series, allFits]) => {
    const fits = filterBySolver(allFits, state.solvers);
    const legend = fits.map(([name, [, , exponent]]) => createLegendEntry(findSolver(name), exponent === null ? "" : ` (k = ${exponent.toFixed(2)})`));
    return fits.length && createElement("div", {}, createElement("h3", {}, series), createGrowthChart(series, fits), createElement("div", { className: "legend" }, legend));
  }));
}

function selectProblem(problem) {
  getElement("problem-select").value = state.selectedProblem = problem;
  renderDetails(problem, state.groupIndex, state.solvers);
}

function updatePage() {
  const settingGroups = DATA.groups.filter(({ setting }) => setting === getElement("setting").value);
  const group = settingGroups.find(({ targetLabel }) => targetLabel === getElement("target").value) ?? settingGroups[0];
  const targetLabels = settingGroups.toSorted((a, b) => b.target - a.target).map(({ targetLabel }) => targetLabel);
  getElement("target").replaceChildren(...targetLabels.map((label) => new Option(label, label, false, label === group.targetLabel)));
  state.groupIndex = DATA.groups.indexOf(group);
  for (const element of document.querySelectorAll("[data-group]")) element.hidden = Number(element.dataset.group) !== state.groupIndex;

  const words = getElement("filter").value.toLowerCase().split(/\s+/);
  const matchesFilter = ({ name, suite, category }) => words.every((word) => `${name} ${suite} ${category}`.toLowerCase().includes(word));
  const measuredProblems = [...DATA.problems.keys()].filter((problem) => group.cells[problem].some(Boolean));
  state.problems = measuredProblems.filter((problem) => matchesFilter(DATA.problems[problem]));
  state.solvers = [...document.querySelectorAll("#solvers input:checked")].map((checkbox) => Number(checkbox.value));
  const isFiltered = state.problems.length < measuredProblems.length || state.solvers.length < DATA.solvers.length;
  document.body.classList.toggle("filtered", isFiltered);
  getElement("selection").textContent = isFiltered ? `of ${formatCount(state.problems.length, "problem")} and ${formatCount(state.solvers.length, "solver")} chosen` : "";

  renderScores();
  renderTimings();
  renderGrowth();
  const options = state.problems.map((problem) => new Option(DATA.problems[problem].name, problem));
  getElement("problem-select").replaceChildren(createElement("optgroup", { label: "Problems" }, options));
  const defaultProblem = state.problems.find((problem) => DATA.problems[problem].hasPicture && DATA.problems[problem].rows >= 100) ?? state.problems[0];
  selectProblem(state.problems.includes(state.selectedProblem) ? state.selectedProblem : defaultProblem);
}

const settings = [...new Set(DATA.groups.map((group) => group.setting))];
getElement("setting").append(...settings.map((setting) => new Option(setting, setting)));
getElement("setting").parentElement.hidden = settings.length === 1;
getElement("solvers").append(...DATA.solvers.map((solver, index) =>
  createElement("label", {}, createElement("input", { type: "checkbox", checked: true, value: index, style: `accent-color:${solver.colour}` }), solver.label)));
getElement("controls").oninput = updatePage;
getElement("controls").onsubmit = (event) => event.preventDefault();
getElement("problem-select").onchange = (event) => selectProblem(Number(event.target.value));
getElement("timing-table").onclick = (event) => {
  const button = event.target.closest("tbody tr")?.querySelector("button");
  if (!button) return;
  selectProblem(Number(button.value));
  getElement("problem").scrollIntoView();
};
updatePage();
