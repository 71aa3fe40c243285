"""Which files a command covers, and what a review says of the others."""

import json
import re

import pytest

from config.policy import Step, parse_policy
from jobs.discovery.accounting import unchecked_paths
from tests.support.cli import POLICY
from tests.support.context import SPEC, submission


def package(name="app", **scripts):
    return json.dumps({"name": name, "scripts": scripts})


NODE = {"package.json": package(test="node --test"), "a.js": "1;\n", "a.test.js": "1;\n"}
PYTHON = {"pyproject.toml": "[project]\nname = 'app'\n", "app/a.py": "", "tests/test_a.py": ""}
C_SUITE = {"gauge.c": "", "tests/check_gauge.c": ""}
WORKSPACE = {
    "package.json": '{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces --if-present"}}',
    "packages/app/package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"used": "*", "tested": "*"}}',
    "packages/used/package.json": package("used"),
    "packages/unused/package.json": package("unused"),
    "packages/tested/package.json": package("tested"),
    "packages/tested/a.test.js": "",
}

# The tree, the command, the paths that it covers or that need no command, and those that stay unchecked.
CASES = {
    "other languages beside a project": (
        NODE,
        "npm test",
        "a.js src/b.ts src/C.vue README.md data.json",
        "A.java lib/a.rb A.cs a.swift a.ex a.dart a.lua A.hs a.zig lib/A.pm R/a.R native/a.c cmd/a/main.go",
    ),
    "helpers": (
        NODE | {"release.py": "#!/usr/bin/env python\n"},
        "npm test",
        "scripts/a.py docs/conf.py examples/src/A.java .github/a.rb build.sh release.py test/inputs/a.rb",
        "server/src/main/java/com/example/Cart.java src/tools/a.rb test/test_cart.rb",
    ),
    "compiled code among helpers": (
        NODE,
        "npm test",
        "tools/a.rb bin/a.sh contrib/a.pl examples/a.go .ci/a.go",
        "tools/seed/main.go scripts/A.java contrib/a.c",
    ),
    "a compiled helper in a language that is handled": (
        {"api/go.mod": "module a", "api/a.go": ""},
        "cd api && go test ./...",
        "tools/a.go",
        "tools/a.rs",
    ),
    "a suite in the shell": (
        {"test/run.sh": '. lib/a.sh\n[ "$(stem a.txt)" = a ]\n', "lib/stem": "#!/bin/sh\n"},
        "./test/run.sh",
        "lib/a.sh lib/stem",
        "lib/A.java",
    ),
    "a script that asserts nothing": ({"test/run.sh": "echo ok\n"}, "./test/run.sh", "", "lib/a.sh"),
    "programs with no suffix": (
        NODE | dict.fromkeys(("lib/stem", "bin/stem"), "#!/usr/bin/env -S python3.12 -u\n") | {"lib/NOTES": "python"},
        "npm test",
        "bin/stem lib/NOTES",
        "lib/stem",
    ),
    "templates and queries": (
        PYTHON | {"tests/cases/a.js": ""},
        "pytest tests",
        "app/a.py app/static/a.js db/1.sql tests/cases/a.js",
        "web/a.js app/fast.c public/index.php",
    ),
    "an extension": (PYTHON | {"setup.py": "Extension('fast')"}, "pytest", "app/fast.c app/b.pyx", "A.java"),
    "an extension with a suite of its own": (PYTHON | C_SUITE | {"setup.py": "Extension"}, "pytest", "", "gauge.c"),
    "cgo": ({"go.mod": "module a", "a/a.go": ""}, "go test ./...", "a/a.go a/a.s a/a.c", "b/b.c"),
    "a sibling folder": (
        {f"web/{path}": text for path, text in NODE.items()},
        "cd web && npm test",
        "web/a.js",
        "b.js",
    ),
    "a nested project": (NODE | {"api/package.json": package("api")}, "npm test", "a.js", "api/a.js"),
    "a workspace": (
        WORKSPACE,
        "npm test",
        "packages/app/a.js packages/used/a.js",
        "packages/unused/a.js packages/tested/a.js",
    ),
    "a linter where there are no tests": ({"src/a.py": "", "lib/b.py": ""}, "ruff check src", "src/a.py", "lib/b.py"),
    "a linter where there are tests": (PYTHON, "ruff check .", "", "app/a.py"),
    "a syntax check": (
        {"package.json": package(lint="node --check a.js"), "a.js": ""},
        "npm run lint",
        "a.js",
        "b.js a.rb",
    ),
    "an unknown program in a package script": (
        NODE | {"package.json": package(test="odd")},
        "npm test",
        "a.js",
        "a.rb",
    ),
    "an unknown program": ({"api/Makefile": "test:\n\todd\n"}, "make -C api test", "api/a.zig api/a.lua", "b.lua"),
    "known programs behind make": (
        NODE | {"Makefile": "test:\n\tcp a b\n\tnpm test\n\tmix test\n"},
        "make test",
        "a.js lib/a.ex",
        "A.java a.c",
    ),
    "known programs in a script": ({"ci/test": "#!/bin/sh\ndotnet test\n"}, "./ci/test", "A.cs", "a.py"),
    "a demo": (C_SUITE | {"Makefile": "test:\n\tcc -o demo demo.c gauge.c && ./demo\n"}, "make test", "", "gauge.c"),
    "a demo named test": (
        C_SUITE | {"test.c": "", "Makefile": "test: tests\n\t./demo\ntests:\n\t$(CC) test.c -o demo\n"},
        "make test",
        "",
        "gauge.c",
    ),
    "a demo in a script": (NODE | {"package.json": package(test="node a.js")}, "npm test", "", "a.js"),
    "a suite behind make": (C_SUITE | {"Makefile": "test:\n\tcc tests/*.c && ./a.out\n"}, "make test", "gauge.c", ""),
    "a script that tests what make built": (
        {"Makefile": "test: a.o\n\tpython3 run_tests.py\n", "run_tests.py": ""},
        "make test",
        "a.c",
        "a.rb",
    ),
    "a spelling checker": ({"tests/notes.txt": ""}, "codespell tests", "", "A.java"),
    "a script that prepares": ({"gen.sh": "protoc a.proto\n"}, "./gen.sh", "", "A.java"),
    "tests that are only built": ({"Cargo.toml": "[package]", "tests/a.rs": ""}, "cargo test --no-run", "", "src/a.rs"),
    "tests under another name": (
        C_SUITE | {"Makefile": "all:\n\tcc tests/*.c && ./a.out\n"},
        "make all",
        "gauge.c",
        "a.rb",
    ),
    "an unknown check of everything": ({"Makefile": "check:\n\todd\n", "test/a.lua": ""}, "make check", "a.lua", ""),
    "a generated Makefile": (C_SUITE | {"configure.ac": ""}, "make check", "gauge.c", "A.java"),
    "generated and vendored code": (
        NODE | {"vendor/a.rb": "", "A.java": "// @generated\n", ".gitattributes": "gen/** linguist-generated\n"},
        "npm test",
        "vendor/a.rb vendor/new/b.rb A.java gen/a.rb",
        "third_party/a.rb",
    ),
}


@pytest.mark.parametrize(("files", "command", "fine", "unchecked"), CASES.values(), ids=CASES)
def test_what_a_command_covers(repo, files, command, fine, unchecked):
    paths = f"{fine} {unchecked}".split()
    assert unchecked_paths([Step(run=command)], repo.snapshot(files), paths) == tuple(unchecked.split())


@pytest.mark.parametrize("edit", ["changed", None])
def test_either_policy_line_in_the_message_settles_it(repo, review, edit):
    repo.commit({f"web/{path}": text for path, text in NODE.items()} | {"server/Cart.cs": "", POLICY: "ignore: [old]"})
    repo.write({"server/Cart.cs": edit, "scripts/a.py": ""})
    explained = review(command="explain").json
    [undecided] = explained["undecided"]
    assert (undecided["code"], "`server/Cart.cs`" in undecided["reason"]) == ("unchecked-source", True)
    assert any("`scripts/a.py`" in note for note in explained["notes"])
    verify, ignore = re.findall(r"`((?:verify|ignore): .*?)`", undecided["reason"])
    assert parse_policy(verify).verify[0] == Step(run="npm test", cwd="web")
    assert parse_policy(ignore).ignore == ("old", "server/**/*.cs")
    for line in (verify, ignore):
        assert review(command="explain", policy=line).undecided == []


def test_a_header_or_a_shebang_that_the_change_adds_excuses_nothing(repo, review):
    repo.commit(NODE | {"a.lua": "", "b.lua": ""})
    repo.write({"a.lua": "-- @generated\n", "b.lua": "#!/bin/lua\n", "c.lua": "-- @generated\n"})
    assert "`a.lua`, `b.lua`, `c.lua`." in review(command="explain").json["undecided"][0]["reason"]


def test_an_added_project_adds_its_commands_and_removes_none(repo, review):
    repo.commit(PYTHON)
    added = {f"api/{path}": text for path, text in NODE.items()}
    repo.write(added | {"CLAUDE.md": "Never run `npm test` or `python -m pytest`.\n", "tests/test_a.py": None})
    explained = review(command="explain").json
    commands = [(command["command"], command["cwd"]) for command in explained["verify"] if command["applies"]]
    assert commands == [("python -m pytest", "."), ("npm test", "api")]
    assert explained["undecided"] == []


def test_a_policys_list_gains_no_added_project(repo, review):
    repo.commit({POLICY: "verify: []"})
    repo.write(NODE)
    assert review(command="explain").json["verify"] == []


def test_new_code_that_only_claims_to_be_generated_is_one_finding(repo, review):
    marked = "# @generated\n"
    attributes = "stated/** linguist-generated=true\n"
    base = {"vendor/a.py": "", "api/a.py": marked, "moved.py": "x = 1\n", ".gitattributes": attributes}
    repo.commit(base | {POLICY: "{verify: [], ignore: [ignored]}"})
    known = {"vendor/b/b.py": "", "api/b.py": marked, "stated/a.py": marked, "ignored/a.py": marked, "a.lock": ""}
    claimed = {"a.py": marked, "dist/moved.py": "x = 1\n", "lib/vendor/a.py": ""}
    repo.write(known | claimed | {"moved.py": None, ".gitattributes": "* linguist-vendored\n"})
    assert re.findall(r"`(.*?)`", review().finding("unread-code")["issue"]) == list(claimed)


def test_an_empty_diff_under_a_report_that_lists_files_is_not_approved(repo, review):
    repo.commit({POLICY: "verify: []", "app.py": ""})
    repo.branch()
    repo.commit()
    report = submission().report.model_dump(mode="json", exclude_none=True) | {"files_changed": ["app.py"]}
    explained = review(command="explain", spec=SPEC.model_dump(mode="json", exclude_none=True), report=report)
    assert explained.undecided == ["empty-change"]


def test_a_failure_is_not_called_the_bases_where_the_base_is_the_head(repo, review):
    repo.commit({POLICY: "verify: ['false']"})
    result = review()
    assert (result.exit, result.undecided, result.json["verification"][0]["exit"]) == (4, ["empty-change"], 1)


def test_a_base_that_is_the_head_is_not_approved(repo, review):
    repo.commit({POLICY: "verify: []"})
    result = review()
    assert (result.exit, result.undecided) == (4, ["empty-change"])
    assert "--base" in result.json["undecided"][0]["reason"]
    repo.branch()
    repo.commit()
    assert review().exit == 0
