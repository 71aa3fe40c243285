import json

from config.policy import Policy
from jobs.checks.references import find_unresolved


def pyproject(*dependencies, more=""):
    return f'[project]\nname = "shop"\ndependencies = {json.dumps(dependencies)}\n{more}'


PYTHON = {
    "pyproject.toml": pyproject("PyYAML", "python-dateutil", "Pillow", "google-cloud-storage"),
    ".gitignore": "built.py\n",
    "shop/__init__.py": "",
    "shop/money.py": "def parse(text): ...\ndef show(cents): ...\n",
    "shop/cli.py": "from shop import money\n\ndef main():\n    money.show(1)\n",
}
NODE = {
    "package.json": '{"name": "desk", "dependencies": {"ms": "2.0.0"}}',
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["src/*"]}}}',
    "src/text.ts": "export function slug() {}\nexport const { a, b: c } = {}\nexport type T = 1\n",
    "src/index.ts": "export { slug } from './text.js'\n",
    "src/old.cjs": "module.exports = { one, two() {} }\nfunction one() {}\n",
}


def unresolved(repo, before, after):
    findings = find_unresolved(repo.change(before, after), Policy()).findings
    return sorted((place.path, place.line) for finding in findings for place in (finding, *finding.locations))


def test_python_references_that_lead_nowhere(repo):
    lines = [
        "from shop.metrics import count",
        "from . import absent",
        "from .money import round_up",
        "import requests",
        "import shop.money; shop.money.pars('1')",
        "undefined()",
    ]
    assert unresolved(repo, PYTHON, {"shop/new.py": "\n".join(lines)}) == [("shop/new.py", n) for n in range(1, 7)]


def test_python_references_that_may_resolve(repo):
    after = {
        "shop/lazy.py": "def __getattr__(name): ...\n",
        "shop/every.py": "from .money import *\n",
        "shop/_fast.pyx": "",
        "shop/plugins/a.py": "",
        "shop/new.py": """
            import os, yaml, dateutil.parser, PIL, annotationlib
            from google.cloud import storage
            from shop import _fast, built, money, plugins
            from shop._version import version
            from shop.every import parse
            from shop.lazy import anything
            try:
                import orjson
            except ImportError:
                orjson = None
            if os.name == "nt":
                import colorama
            money.rate = 1
            print(money.rate, money.__name__, hasattr(money, "x") and money.x)
        """,
        "serve_docs.py": "import livereload\n",
        "tests/test_new.py": "import hypothesis\n",
    }
    assert unresolved(repo, PYTHON, after) == []


def test_a_script_is_held_to_the_manifest_only_if_the_package_installs_it(repo):
    before = NODE | {"package.json": '{"name": "desk", "bin": {"desk": "./bin/desk.js"}}'}
    after = dict.fromkeys(("bin/desk.js", "bin/release.js"), "import chalk from 'chalk'\n")
    assert unresolved(repo, before, after) == [("bin/desk.js", 1)]


def test_what_was_unresolved_before_is_not_new(repo):
    before = PYTHON | {"shop/old.py": "import six\nfrom shop import gone\n"}
    after = {"shop/old.py": "import os\nimport six\nfrom shop import gone\n", "shop/new.py": "import six\n"}
    assert unresolved(repo, before, after) == []


def test_a_new_dependency_may_have_any_import_name(repo):
    after = {"pyproject.toml": pyproject("odd-name"), "shop/new.py": "import unlike_it\n"}
    assert unresolved(repo, PYTHON | {"pyproject.toml": pyproject()}, after) == []


def test_references_left_behind_in_unchanged_files(repo):
    scripts = '[project.scripts]\nshop = "shop.money:show"\n'
    before = PYTHON | NODE | {"pyproject.toml": pyproject("PyYAML", more=scripts), "shop/load.py": "import yaml\n"}
    before |= {"shop/gone.py": "a = 1\n", "tools/report.py": "import shop.gone\n"}
    after = {
        "pyproject.toml": pyproject(more=scripts),
        "shop/money.py": "def parse(text): ...\ndef display(cents): ...\n",
        "shop/gone.py": None,
        "src/text.ts": "export function toSlug() {}\n",
    }
    expected = [("pyproject.toml", 5), ("shop/cli.py", 4), ("shop/load.py", 1), ("src/index.ts", 1)]
    assert unresolved(repo, before, after) == [*expected, ("tools/report.py", 1)]


def test_javascript_references_that_lead_nowhere(repo):
    lines = [
        "import './absent.js'",
        "import { clip } from './index'",
        "import text from './text'",
        "import x from '@/absent'",
        "import pad from 'left-pad/lib'",
        "const { three } = require('./old.cjs')",
        "import * as all from './text'; all.trim()",
        "formatDate(1)",
        "path.join('a')",
    ]
    assert unresolved(repo, NODE, {"src/new.ts": "\n".join(lines)}) == [("src/new.ts", n) for n in range(1, 10)]


def test_javascript_references_that_may_resolve(repo):
    after = {
        "src/every.ts": "export * from './text'\nexport * as text from './text'\n",
        "src/logo.svg": "<svg/>",
        "src/globals.d.ts": "declare function track(): void\n",
        "src/new.ts": """
            import fs from 'fs'
            import { test } from 'node:test'
            import ms from 'ms'
            import { a, c, type T, text } from '@/every'
            import logo from './logo.svg?raw'
            import built from '../dist/index.js'
            import old, { one } from './old.cjs'
            try { require('optional') } catch {}
            export const run = ({ done }, next) => setTimeout(() => done(next(innerWidth), track()))
        """,
    }
    assert unresolved(repo, NODE, after) == []


def test_a_method_that_is_defined_nowhere(repo):
    after = {
        "shop/cart.py": """
            class Cart:
                def __init__(self, notify):
                    self.notify = notify
                    self.notify(self.total())
            class Sub(dict):
                def __init__(self):
                    self.update()
        """,
        "src/cart.js": "class Cart {\n  add() { this.add() }\n  pay() { this.charge() }\n}\n",
    }
    assert unresolved(repo, PYTHON | NODE, after) == [("shop/cart.py", 4), ("src/cart.js", 3)]


def test_a_removed_import_leaves_its_name_undefined_unless_it_is_a_global(repo):
    body = "export const a = () => new Store(new URL('a'))\n"
    before = NODE | {"src/a.js": "import { URL } from 'url'\nimport { Store } from 'ms'\n" + body}
    [finding] = find_unresolved(repo.change(before, {"src/a.js": body}), Policy()).findings
    assert finding.issue == "`Store` is neither defined nor imported."


def test_entry_points_and_scripts_that_lead_nowhere(repo):
    manifest = {"main": "dist/index.js", "bin": "bin/desk.js", "scripts": {"a": "node tools/a.js", "b": "npm run a"}}
    after = {"package.json": json.dumps(manifest, indent=1)}
    assert unresolved(repo, NODE, after) == [("package.json", 3), ("package.json", 5)]


def test_a_lock_file_that_is_out_of_step(repo):
    def manifest(version):
        return json.dumps({"dependencies": {"ms": version}})

    npm = json.dumps({"packages": {"": {}, "node_modules/ms": {"version": "2.0.0"}}})
    pnpm = "importers:\n  .:\n    dependencies:\n      ms:\n        specifier: 2.0.0\n"
    locks = {"npm/package-lock.json": npm, "wider/package-lock.json": npm, "pnpm/pnpm-lock.yaml": pnpm}
    locks |= {"yarn/yarn.lock": "ms@2.0.0:\n", "uv/uv.lock": '[[package]]\nname = "idna"\nversion = "2.0"\n'}
    folders = ("npm", "pnpm", "wider", "yarn")
    before = {f"{folder}/package.json": manifest("2.0.0") for folder in folders}
    after = {f"{folder}/package.json": manifest("^2.0.0" if folder == "wider" else "2.1.3") for folder in folders}
    before["uv/pyproject.toml"], after["uv/pyproject.toml"] = pyproject("idna"), pyproject("idna>=3")
    locks["cargo/Cargo.lock"] = '[[package]]\nname = "a"\n'
    after["cargo/Cargo.toml"] = '[package]\nname = "a"\n[dependencies]\nitoa = "1"\n'
    stale = [path.partition("/")[0] for path, _ in unresolved(repo, before | locks, after)]
    assert stale == ["cargo", "npm", "pnpm", "uv", "yarn"]


def test_a_subpackage_does_not_stand_for_the_library_of_its_name(repo):
    before = {"pyproject.toml": pyproject("redis"), "shop/__init__.py": "", "shop/redis/__init__.py": ""}
    assert unresolved(repo, before, {"shop/cache.py": "from redis.client import Redis\n"}) == []


def test_a_folder_of_examples_does_not_stand_in_for_the_library_of_its_name(repo):
    after = {"docs/examples/flask/app.py": "from flask.views import View\n", "tests/flask/a.py": "import flask.cli\n"}
    assert unresolved(repo, PYTHON, after) == []


def test_a_moved_module_does_not_take_the_dependency_of_its_name_along(repo):
    before = {**PYTHON, "shop/yaml.py": "A = 1\n", "examples/a.py": "import yaml\n"}
    assert unresolved(repo, before, {"shop/yaml.py": None, "shop/formats/yaml.py": "A = 1\n"}) == []
