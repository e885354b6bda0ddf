// The section for the selected problem. Its content is stored compressed; see `_build_problem_data` in formats/html.py.

async function decompressJson(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

let latestRequestId = 0;

async function renderDetails(problem, groupIndex, solvers) {
  const requestId = ++latestRequestId;
  if (problem === undefined) return replaceContent("details", [createNote("No problem matches the filter.")]);
  const details = await decompressJson(DATA.problems[problem].details);
  if (requestId !== latestRequestId) return;
  const group = DATA.groups[groupIndex], tables = details.groups[groupIndex], { picture } = details;
  const createSolverTable = (title, header, allRows, note) => {
    const rows = filterBySolver(allRows, solvers).map(([name, ...cells]) => [[createSwatch(findSolver(name)), findSolver(name).label], ...cells]);
    return rows.length ? [createElement("h3", {}, title), createElement("div", { className: "scroll", tabIndex: 0 }, createTable(header, rows)), createNote(note)] : [];
  };
  const curves = filterBySolver(details.curves[group.setting], solvers).filter(([, points]) => points.length);
  const legend = DATA.solvers.filter((solver) => curves.some(([name]) => name === solver.name)).map((solver) => createLegendEntry(solver));
  const remarks = filterBySolver(tables.remarks, solvers);
  replaceContent("details", [
    ...details.description.map((text) => createElement("p", {}, text)),
    group.isTrivial[problem] && createElement("p", { className: "bold" }, "Trivial at this target: w = 0 already meets it, so it is left out of the ranking."),
    createElement("div", { className: "cards wide" },
      curves.length && createElement("div", {}, createElement("h3", {}, "Accuracy against time"), createAccuracyChart(curves, group.target),
        createElement("div", { className: "legend" }, legend), createNote("A point for each tolerance tried or yield checked, from a single call. The dotted line is the target.")),
      picture && createElement("div", {}, createElement("h3", {}, "The best known model"), createBoundaryChart(picture),
        createNote(picture.decisionDeltas.length ? "The boundary is solid and the margins are dashed. " + (picture.labels.length ? "At most 400 rows are drawn, with the support vectors among them outlined." : "The rows are not stored, as the run did not have --show-rows.") : "No model is known, so only the data is drawn."))),
    ...createSolverTable(`Answers at target ${group.targetLabel}`, DATA.solutionHeader, tables.solutions,
      "Accuracy is that of the model as returned, and decides the status. Beside it is what the best rescaling and intercept would make of the same model. “Reported off by” is the relative distance of the objective that the solver stated from the nearer of P and D. A failure shows its best answer."),
    ...createSolverTable("KKT verdicts", DATA.kktHeader, tables.verdicts, DATA.kktNote),
    ...createSolverTable("Other KKT residuals", tables.residualHeader, tables.residuals, "Absolute / scaled, of the answer that was judged, or of the answer above where there is no verdict. They have no threshold. – needs α."),
    remarks.length && createElement("h3", {}, "Reasons and remarks"),
    createElement("dl", {}, remarks.flatMap(([name, text]) => [createElement("dt", {}, name), createElement("dd", {}, text)])),
  ]);
  getElement("details").dataset.problem = DATA.problems[problem].name;
}
