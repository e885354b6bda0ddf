"""The `publish` command."""

import re


def test_the_index_links_every_run_even_if_their_names_collide(create_builder, run_command, tmp_path):
    builders = [create_builder(name).add_results({"<i>": [1.0]}) for name in ("x/My run", "y/My run")]
    for builder in builders:
        builder.save()
    for _ in range(2):
        assert run_command("publish", *builders, "--out", tmp_path / "site")[0] == 0
    index = (tmp_path / "site" / "index.html").read_text("utf-8")
    links = set(re.findall(r'<a href="([^"]+)"', index))
    assert len(links) == 4
    assert all((tmp_path / "site" / link).is_file() for link in links)
    assert "<i>" not in index
    assert str(tmp_path) not in index


def test_an_index_that_publish_did_not_write_is_not_overwritten(builder, run_command, tmp_path):
    builder.add_results({"a": [1.0]}).save()
    (tmp_path / "index.html").write_text("user content")
    assert run_command("publish", builder, "--out", tmp_path)[0] == 2
    assert (tmp_path / "index.html").read_text() == "user content"
