import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.ecosystems.registry import dependencies_in
from jobs.formats.data import DataError


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package.json", '{"dependencies": {"one": "1", "own": "workspace:*"}, "devDependencies": {"x": "npm:two@2"}}'),
        ("pyproject.toml", '[project]\ndependencies = ["one[x]>=1"]\n[tool.poetry.dependencies]\npython="3"\ntwo="2"'),
        ("requirements/dev.txt", "# tools\n-r base.txt\none==1  # why\n-e git+https://example.org/two.git\n./own"),
        ("Pipfile", '[packages]\none = "*"\n[dev-packages]\ntwo = "*"'),
        ("setup.cfg", "[options]\ninstall_requires =\n  one\n[options.extras_require]\nx = two>1"),
        ("setup.py", "needs = ['one']\nsetup(name='own', install_requires=needs, extras_require={'x': ['two']})"),
        ("go.mod", "module own\nrequire one v1.0.0\nrequire (\n\ttwo/v2 v2.0.0\n\tthree v1.0.0 // indirect\n)"),
        ("Cargo.toml", '[dependencies]\none = "1"\nown = {path = "x"}\n[target.unix.dev-dependencies]\ntwo = "2"'),
    ],
)
def test_a_manifest_gives_its_outside_packages(path, text):
    assert sorted(dependencies_in(path, text)) == ["one", "two"]


@pytest.mark.parametrize(
    "line",
    [
        "one (>=1)",
        "one>=1.0.*",
        "one==${VERSION}",
        "one @ https://example.org/a.zip",
        "one==1 \\\n  --hash=sha256:00  # via other",
        "one ; python_version < '3.9'",
    ],
)
def test_a_python_requirement_is_named_however_its_version_is_written(line):
    assert dependencies_in("requirements.txt", line) == ["one"]


@pytest.mark.parametrize("path", ["package.json", "pyproject.toml", "Pipfile", "setup.cfg", "setup.py", "Cargo.toml"])
def test_a_broken_manifest_is_an_error_and_not_an_empty_list(path):
    with pytest.raises(DataError):
        dependencies_in(path, "[{(")


@given(other=st.text("a1-_.[]()<>=!~;@#/: '\"", max_size=12))
def test_no_line_of_a_requirements_file_hides_the_next(other):
    assert dependencies_in("requirements.txt", f"{other}\nwanted>=1")[-1] == "wanted"
