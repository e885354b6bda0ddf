"""How a run was made: the method, the machines, the versions, the data's credits and the commands."""

from harness.report.analysis import grouping
from harness.report.analysis.intervals import NOISE_SECONDS, RELATIVE_NOISE
from harness.report.content.tables import ReportTable, build_solver_labels
from harness.report.formatting import GENERATOR_NOTE, format_bytes, format_count, format_list, format_seconds
from harness.storage.reader import Results

_METHOD_PARAGRAPHS = [
    "No solver is trusted. A verifier recomputes the primal objective P of each returned model, and the dual "
    "objective D of its α after projection onto the constraints. By weak duality D ≤ optimum ≤ P, so each problem has "
    "proven bounds, in float64 with a rounding error bound. An answer's accuracy is (P − best lower bound) / best "
    "lower bound.",
    "A tolerance means something different in each library, so every solver is called at a sweep of tolerances from "
    "loose to tight. The first that meets the target is timed repeatedly, and each timed answer must meet it again. "
    "The clock runs from the problem in memory to the solution; imports and compilation that a warm-up call triggers "
    "are off it.",
    "Solvers are ranked within each kernel, with the hard margin and small problems apart, and never across machines "
    "or thread counts. A solver is left out of the groups that it does not declare; inside them every failure or "
    "refusal is charged at the longest time limit used. A target that w = 0 already meets is trivial, and is left "
    "out. Where a solver's answer is neither proven nor refuted (unverified), it is not charged, and no solver's time "
    "on that problem is scored.",
    "A time's interval comes from the order of its repeats, widened on each side by "
    f"{RELATIVE_NOISE:.0%} and {format_seconds(NOISE_SECONDS, 2)} for what repeats cannot show. It describes timing "
    "noise on these problems, not how the solvers would fare on others.",
]
_KKT_PARAGRAPH = (
    "An answer passes the KKT conditions when its α is feasible to the target and its own duality gap meets the "
    "target. If the timed answer does not pass, the sweep continues, untimed, until one passes or the sweep ends."
)
_CONTROL_PARAGRAPH = (
    "A sample of a brief call is the median of up to five consecutive calls. A fixed control workload is timed before "
    "and after each call, and extra samples replace those taken while the machine ran at another speed than was "
    "typical for that problem: {excluded_count:,} of {total_count:,} samples were excluded so."
)


def describe_method(results: Results) -> list[str]:
    """Return the paragraphs on the method. Format 1 has no KKT verdicts and no control times, so those are optional."""
    timings = [result.timing for result in results.results if result.timing and result.timing.controls]
    excluded_count = sum(len(timing.excluded) for timing in timings)
    total_count = excluded_count + sum(len(timing.samples) for timing in timings)
    return [
        *_METHOD_PARAGRAPHS[:2],
        *[_KKT_PARAGRAPH] * any(result.kkt for result in results.results),
        *_METHOD_PARAGRAPHS[2:],
        *[_CONTROL_PARAGRAPH.format(excluded_count=excluded_count, total_count=total_count)] * bool(timings),
    ]


def describe_machines(results: Results) -> list[str]:
    names, lines = grouping.assign_machine_names(results), []
    for machine_id, name in names.items():
        machine = results.machines[machine_id]
        hardware = [machine.cpu, format_count(machine.cores, "core"), format_bytes(machine.memory)]
        variables = [f"{variable}={value}" for variable, value in machine.environment.items()]
        metadata = filter(None, [*hardware, machine.system, machine.python, machine.blas, *variables])
        lines.append(f"{name.capitalize() if len(names) > 1 else 'Machine'}: {', '.join(metadata)}.")
    return lines


def describe_limits(results: Results) -> str:
    timeouts = " or ".join(f"{timeout:g} s" for timeout in sorted({result.timeout for result in results.results}))
    memory_limits = " or ".join(map(format_bytes, sorted({result.memory_limit for result in results.results})))
    versions = ", ".join(sorted({run.harness for run in results.runs}))
    repeat_counts = [len(result.timing.samples) for result in results.results if result.timing] or [0]
    repeat_range = " to ".join(map(str, sorted({min(repeat_counts), max(repeat_counts)})))
    return f"Limits for one call: {timeouts}, {memory_limits}. Repeats: {repeat_range}. svm-harness {versions}."


def tabulate_solvers(results: Results) -> ReportTable:
    names, labels = grouping.sort_solvers(results), build_solver_labels(results)
    keys = sorted({(names.index(result.solver), result.solver_id) for result in results.results})
    solvers = [(labels[names[index]], results.solvers[solver_id]) for index, solver_id in keys]
    rows = [[label + " (peer)" * s.peer, " ".join(filter(None, [s.summary, s.note]))] for label, s in solvers]
    versions = sorted({f"{package} {version}" for _, solver in solvers for package, version in solver.versions.items()})
    note = f"{GENERATOR_NOTE}. " * any(solver.generator for _, solver in solvers)
    note += f"Versions: {', '.join(versions) or 'none'}."
    return ReportTable("Solvers", "ll", ["solver", "method"], rows, note)


def tabulate_credits(results: Results) -> ReportTable:
    problems_by_credit = grouping.partition_by(results.problems.values(), lambda problem: problem.credit)
    rows = [[format_list([p.name for p in subset]), credit] for credit, subset in problems_by_credit.items() if credit]
    return ReportTable("Data", "ll", ["problems", "credit"], rows)


def list_commands(results: Results) -> list[str]:
    return list(dict.fromkeys(run.command for run in results.runs if run.command))
