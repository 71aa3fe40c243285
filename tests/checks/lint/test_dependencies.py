import json

import pytest

from jobs.ecosystems.registry import dependencies_in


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


def test_only_a_new_name_that_nobody_mentions_is_reported(check):
    before = {"requirements.txt": "bumped==1\nmoved\n"}
    after = {"requirements.txt": "Bumped==2\nsaid_so\nred\n", "requirements-dev.txt": "moved\n"}
    (finding,) = check(before, after, mentions="Adds `Said-So`, as required.").findings
    assert (finding.path, finding.line, finding.evidence) == ("requirements.txt", 3, "red")


def test_naming_a_product_declares_the_packages_of_its_scope(check):
    names = ("@astrojs/rss", "@sentry/node", "@other/astro", "@types/ws")
    after = {"package.json": json.dumps({"dependencies": dict.fromkeys(names, "1")}, indent=1)}
    result = check({}, after, mentions="Builds with Astro, reports to Sentry, and adds types.")
    assert [finding.evidence.split('"')[1] for finding in result.findings] == ["@other/astro", "@types/ws"]
