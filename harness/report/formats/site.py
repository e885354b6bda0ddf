"""A static site: an index, and each run's page and tables."""

import re
from pathlib import Path

from harness.io.output import Output, OutputKind, write_outputs
from harness.report import outputs
from harness.report.analysis import grouping
from harness.report.content import provenance, summary, verdicts
from harness.report.formats.html import load_template
from harness.spec.errors import InputError
from harness.storage.reader import Results, list_record_files, read_results

_SIGNATURE = '<meta name="generator" content="svm-harness">'
_INDEX_KIND = OutputKind("a site's index", _SIGNATURE.encode())


def publish_site(runs: list[tuple[str, Results]], site_directory: Path) -> tuple[Path, list[str]]:
    """Write the named runs, newest first. Return the index's path, and the earlier runs that it no longer lists."""
    index_path = site_directory / "index.html"
    entries, used_slugs, files = [], {index_path.name}, []
    for name, results in runs:
        slug = stem = re.sub(r"[^a-z0-9_.-]+", "-", name.lower()).strip("._-") or "run"
        while slug in used_slugs:
            slug = f"{stem}-{len(used_slugs)}" if slug == stem else f"{slug}x"
        used_slugs.add(slug)
        directory, groups = site_directory / slug, grouping.group_results(results)
        if list_record_files(directory) and read_results(directory).runs != results.runs:
            raise InputError(f"{directory} holds another run, whose report would be replaced; choose another --out")
        files += outputs.build_outputs(results, directory, groups)
        entry = {
            "name": name,
            "slug": slug,
            "start_time": max((run.started for run in results.runs), default=""),
            "title": summary.format_title(results) + (f", at {groups[0].title}" if groups else ""),
            "description": f"{summary.format_subtitle(results)} {' '.join(provenance.describe_machines(results))}",
            "winners": summary.list_winners(groups[0]) if groups else [],
            "verdicts": verdicts.list_verdicts(results),
        }
        entries.append(entry)
    entries.sort(key=lambda entry: str(entry["start_time"]), reverse=True)
    html = load_template("index.html").render(runs=entries, signature=_SIGNATURE, outputs=outputs)
    if not (site_directory / ".nojekyll").exists():  # this file makes GitHub Pages serve the others unprocessed
        files.append(Output(site_directory / ".nojekyll", OutputKind("an empty file")))
    old_html = index_path.read_text("latin-1") if index_path.is_file() else ""
    old_slugs = re.findall(rf'<h2><a href="([^"/]+)/{outputs.PAGE_FILENAME}"', old_html)
    write_outputs([*files, Output(index_path, _INDEX_KIND, html)])
    return index_path, [slug for slug in old_slugs if slug not in used_slugs]
