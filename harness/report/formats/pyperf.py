"""The raw timing samples, in pyperf's documented JSON format."""

from pydantic_core import to_json

from harness.report.analysis import grouping
from harness.report.analysis.completion import describe_unfinished
from harness.report.formatting import format_target
from harness.spec.text import make_printable
from harness.storage.reader import Results


def render_pyperf(results: Results) -> str | None:
    """Return the suite, or None if no result was certified, since pyperf rejects an empty suite.

    A name contains only what distinguishes benchmarks, so that `pyperf compare_to` can pair those of two runs.
    `pyperf.BenchmarkSuite` is not used, because building one takes time quadratic in its size.
    """
    groups, benchmarks = grouping.group_results(results), {}
    has_several_settings = len({group.setting for group in groups}) > 1
    for group in groups:
        suffix = format_target(group.target) + f"/{group.setting}" * has_several_settings
        cpu = make_printable(results.machines[group.machine].cpu).strip() or "unknown"
        for result in group.results:
            if result.timing:
                name = make_printable(f"{result.problem}/{result.solver}/{suffix}").strip()
                while name in benchmarks:
                    name += "'"
                metadata = {"name": name, "threads": group.threads, "cpu_model_name": cpu}
                benchmarks[name] = {"metadata": metadata, "runs": [{"values": result.timing.samples}]}
    suite_metadata = {"unit": "second"}
    if warning := describe_unfinished(results):
        suite_metadata["unfinished"] = make_printable(warning)
    suite = {"version": "1.0", "metadata": suite_metadata, "benchmarks": list(benchmarks.values())}
    return to_json(suite).decode() + "\n" if benchmarks else None
