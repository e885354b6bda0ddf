// Repeats analysis/scores.py and analysis/intervals.py for the problems and solvers that the reader has selected.
// A solver is an index into DATA.solvers. A row holds one problem's cells, by solver. A cell is null (not entered) or
// {text, cost, reason, severity}. A cost is the interval [low, estimate, high] in seconds, or null if unverified.
// Only an uncertified cell has a reason and a severity, which is largest for the worst result.

const isCertified = (cell) => cell !== null && cell.reason === undefined;
const isCharged = (cell) => cell !== null && cell.reason !== undefined && cell.cost !== null;
const sumValues = (values) => values.reduce((sum, value) => sum + value, 0);

function widenInterval([low, estimate, high]) {
  const factor = 1 + DATA.relativeNoise;
  return [Math.max(0, low / factor - DATA.noiseSeconds), estimate, high * factor + DATA.noiseSeconds];
}

function rankIntervals(intervals) {
  const ranks = [];
  let candidates = [...intervals.keys()].sort((a, b) => intervals[a][1] - intervals[b][1]);
  while (candidates.length) {
    const leader = intervals[candidates[0]], rank = intervals.length - candidates.length + 1;
    const overlaps = candidates.filter((index) => intervals[index][0] <= leader[2]);
    const low = Math.min(...overlaps.map((index) => intervals[index][0])), high = Math.max(...overlaps.map((index) => intervals[index][2]));
    const mark = overlaps.length === 1 ? "" : high - DATA.noiseSeconds <= DATA.maxTieSpan * (low + DATA.noiseSeconds) ? "=" : "?";
    for (const index of overlaps) ranks[index] = { rank, mark };
    candidates = candidates.filter((index) => !ranks[index]);
  }
  return ranks;
}

function computeShiftedGeometricMean(costs) {
  const logs = costs.map((cost) => cost.map((seconds) => Math.log(seconds + DATA.shiftSeconds)));
  const mean = sumValues(logs.map((interval) => interval[1])) / logs.length;
  const computeError = (index) => Math.sqrt(sumValues(logs.map((interval) => (interval[index] - interval[1]) ** 2))) / logs.length;
  return [mean - computeError(0), mean, mean + computeError(2)].map((value) => Math.exp(value) - DATA.shiftSeconds);
}

// Return the solvers that entered, the rows that all of them ran, and the subset of those rows with no unverified result.
function selectScoredRows(rows, selectedSolvers) {
  const solvers = selectedSolvers.filter((solver) => rows.some((row) => row[solver]));
  const commonRows = solvers.length ? rows.filter((row) => solvers.every((solver) => row[solver])) : [];
  return { solvers, commonRows, decidedRows: new Set(commonRows.filter((row) => solvers.every((solver) => row[solver].cost))) };
}

function rankSolvers(rows, selectedSolvers) {
  const { solvers, commonRows, decidedRows } = selectScoredRows(rows, selectedSolvers);
  const ranking = solvers.flatMap((solver) => {
    const costs = commonRows.filter((row) => decidedRows.has(row) || isCharged(row[solver])).map((row) => row[solver].cost);
    const certifiedCount = rows.filter((row) => isCertified(row[solver])).length;
    const decidedCount = certifiedCount + rows.filter((row) => isCharged(row[solver])).length;
    return costs.length ? [{ solver, time: widenInterval(computeShiftedGeometricMean(costs)), certifiedCount, decidedCount }] : [];
  });
  rankIntervals(ranking.map((score) => score.time)).forEach((rank, index) => Object.assign(ranking[index], rank));
  ranking.sort((a, b) => a.rank - b.rank || a.time[1] - b.time[1]);
  return { ranking: decidedRows.size ? ranking : [], solvers, scoredCount: decidedRows.size };
}

function findBestTime(row, solvers) {
  return Math.min(...solvers.filter((solver) => isCertified(row[solver])).map((solver) => row[solver].cost[1]));
}

function computePerformanceProfile(rows, selectedSolvers) {
  const { solvers, decidedRows } = selectScoredRows(rows, selectedSolvers);
  const ratiosBySolver = solvers.map((solver) => {
    const certifiedRows = [...decidedRows].filter((row) => isCertified(row[solver]));
    return [solver, certifiedRows.map((row) => row[solver].cost[1] / findBestTime(row, solvers)).sort((a, b) => a - b)];
  });
  return { ratiosBySolver, problemCount: decidedRows.size };
}

// Return the solvers that rank first on one problem, each with the mark of that rank.
function findLeaders(row, selectedSolvers) {
  const solvers = selectedSolvers.filter((solver) => isCertified(row[solver]));
  const ranks = rankIntervals(solvers.map((solver) => widenInterval(row[solver].cost)));
  return new Map(solvers.flatMap((solver, index) => (ranks[index].rank === 1 ? [[solver, ranks[index].mark]] : [])));
}
