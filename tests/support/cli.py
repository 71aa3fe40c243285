"""The command line, called as a user calls it, but in this process."""

import json
from dataclasses import dataclass

import pytest

from bot import cli

POLICY = ".github/verdictbot.yml"


@dataclass
class CommandOutput:
    exit: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rules(self):
        return [finding["rule"] for finding in self.json["findings"]]

    @property
    def undecided(self):
        return [entry["code"] for entry in self.json["undecided"]]

    @property
    def gate(self):
        return {check["id"]: check["result"] for check in self.json["gate"]["checks"]}

    def finding(self, rule):
        (found,) = (finding for finding in self.json["findings"] if finding["rule"] == rule)
        return found


@pytest.fixture
def verdictbot(capsys):
    def call(*arguments):
        capsys.readouterr()
        code = cli.run([str(argument) for argument in arguments])
        return CommandOutput(code, *capsys.readouterr())

    return call


@pytest.fixture
def review(verdictbot, repo, tmp_path):
    """Reviews `repo`'s working tree. `spec`, `report` and `description` are text, bytes or JSON data."""

    def call(*arguments, command="review", **files):
        options = []
        for name, content in files.items():
            data = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
            options += [f"--{name}", tmp_path / name]
        return verdictbot(command, "--repo", repo.path, "--format", "json", *options, *arguments)

    return call
