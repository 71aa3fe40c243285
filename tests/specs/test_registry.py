import pytest

from jobs.specs.registry import is_part_of_spec, locate_spec


@pytest.mark.parametrize(
    ("path", "format_name", "name", "progress_path"),
    [
        ("api/plans/feat/x-prd.md", "hyperteam", "feat/x", "api/plans/feat/x-team-state.json"),
        ("tasks/PRD-x.md", "ralph", "x", None),
        ("scripts/prd.json", "ralph", None, None),
        ("api/.kiro/specs/x/requirements.md", "kiro", "x", "api/.kiro/specs/x/tasks.md"),
        ("openspec/changes/x/specs/a/spec.md", "openspec", "x", "openspec/changes/x/tasks.md"),
        ("specs/001-x/spec.md", "spec-kit", "001-x", "specs/001-x/tasks.md"),
    ],
)
def test_each_format_locates_its_spec_and_progress(path, format_name, name, progress_path):
    location = locate_spec(path)
    assert (location.name, location.progress_path) == (name, progress_path)
    assert type(location.format).__name__.lower() == format_name.replace("-", "")
    assert is_part_of_spec(progress_path or path, location)
    assert not is_part_of_spec("api/openspec", location)


@pytest.mark.parametrize("path", ["README.md", "myprd.json", "openspec/specs/a/spec.md", "examples/specs/x/spec.md"])
def test_other_files_are_no_specs(path):
    assert locate_spec(path) is None
