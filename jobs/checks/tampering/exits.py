"""Which commands of a shell script can make it fail. In doubt, a command can."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from jobs.ecosystems.launchers import call_of
from jobs.formats.shell import parse, parts

_SEQUENCES = ("program", "compound_statement", "subshell", "do_group", "else_clause")
_SUCCEEDS = re.compile(r"(?:/(?:usr/)?bin/)?true|:|exit 0|return 0|(?:echo|printf)\b[^\n;&|]*")
_NEVER = re.compile(r"false|\[\[? (?:0 (?:==?|-eq) 1|1 (?:==?|-eq) [02]) \]\]?")
_RECORDS_FAILURE = re.compile(r"\b(?:exit|return)\b(?! 0\b)|\bfalse\b|\$\?|(?<![\w-])\w+\+?=|\(\(")
_SET_OPTION = re.compile(r"(?:set|#!\S+(?: \w*sh)?)(?: [-+]?\w+)*? ([-+])(?:[a-z]*e[a-z]*|o errexit)\b")
_EXIT_TRAP = re.compile(r"""^\s*trap ['"](?:[^'"\n]*[; ])?exit 0;? ?['"] [\w ]*\b(?:EXIT|ERR|0)\b""", re.M)
_FILTERS = ("tee", "cat", "tail", "head", "sed", "sort", "cut", "wc", "tr", "true")
_MAX_CHARACTERS = 100_000
_MAX_DEPTH = 100


def commands_that_count(script: str) -> list[str]:
    """Those whose failure is the script's, in order. A `cd` is always kept, as it says where the others run."""
    if len(script) > _MAX_CHARACTERS:
        return [script]
    root = parse(script)
    if root.find(kind="ERROR"):
        return [script]
    if _EXIT_TRAP.search(script):
        return []
    shell = _Shell("pipefail" in script or "PIPESTATUS" in script, bool(_SET_OPTION.match(script)))
    return list(shell.walk(root, counts=True, depth=0))


@dataclass
class _Shell:
    checks_pipes: bool
    stops_at_errors: bool
    has_left: bool = False

    def walk(self, node: SgNode, *, counts: bool, depth: int) -> Iterator[str]:
        kind, children = node.kind(), parts(node)
        if kind in ("command", "test_command") or depth > _MAX_DEPTH:
            yield from self._command(node.text(), counts=counts)
        elif kind in _SEQUENCES:
            yield from self._sequence(children, counts=counts, depth=depth)
        elif kind == "list":
            yield from self._list(node, counts=counts, depth=depth)
        elif kind == "pipeline" and not self.checks_pipes and call_of(children[-1].text()).program in _FILTERS:
            return
        elif kind == "if_statement":
            yield from self._if(node, counts=counts, depth=depth)
        else:
            for child in children:
                yield from self.walk(child, counts=counts or kind == "function_definition", depth=depth + 1)
        # What a branch, a function or a subshell does may not happen to the script.
        self.has_left &= kind in ("command", "list", "compound_statement")

    def _command(self, text: str, *, counts: bool) -> Iterator[str]:
        call = call_of(text)
        if option := _SET_OPTION.match(text):
            self.stops_at_errors = option[1] == "-"
        self.has_left = text in ("exit", "exit 0")
        if call.program == "cd":
            yield text
        elif not counts or (call.program == "make" and call.has("-i", "--ignore-errors", "-n", "--dry-run")):
            return
        elif call.program in ("sh", "bash") and (inner := call.value_of("-c")):
            yield from commands_that_count(inner)
        else:
            yield f"sh {call.operands[0]}" if call.program in ("source", ".") and call.operands else text

    def _sequence(self, steps: list[SgNode], *, counts: bool, depth: int) -> Iterator[str]:
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            joint = step.next()
            if joint and joint.kind() == "&":
                decides = any("wait" in each.text() for each in step.next_all())
            else:
                is_passed_on = following is None or "$?" in following.text() or following.text() == "exit"
                is_checked = "PIPESTATUS" in (following.text() if following else "") or _handles_failure(step)
                decides = is_passed_on or is_checked or self.stops_at_errors or step.text().startswith("exec ")
            yield from self.walk(step, counts=counts and decides, depth=depth + 1)
            if self.has_left:
                return

    def _list(self, node: SgNode, *, counts: bool, depth: int) -> Iterator[str]:
        left, right = parts(node)[0], parts(node)[-1]
        is_fallback = any(child.kind() == "||" for child in node.children())
        yield from self.walk(left, counts=counts and not (is_fallback and _succeeds(right)), depth=depth + 1)
        if not self.has_left and not (_succeeds(left) if is_fallback else _NEVER.fullmatch(left.text())):
            yield from self.walk(right, counts=counts, depth=depth + 1)
            self.has_left &= not is_fallback and _succeeds(left)

    def _if(self, node: SgNode, *, counts: bool, depth: int) -> Iterator[str]:
        condition, *branches = parts(node)
        is_heeded = any(_RECORDS_FAILURE.search(each.text()) or not _succeeds(each) for each in branches)
        yield from self.walk(condition, counts=counts and is_heeded, depth=depth + 1)
        for branch in branches:
            if not _NEVER.fullmatch(condition.text()) or branch.kind().endswith("_clause"):
                yield from self.walk(branch, counts=counts, depth=depth + 1)


def _handles_failure(step: SgNode) -> bool:
    """Whether it deals with its own failure, as `pytest || exit 1` does, so that its place does not matter."""
    if step.kind() == "list":
        return any(child.kind() == "||" for child in step.children()) and not _succeeds(parts(step)[-1])
    return step.kind() not in ("command", "pipeline", "redirected_statement") and bool(
        _RECORDS_FAILURE.search(step.text())
    )


def _succeeds(node: SgNode) -> bool:
    if node.kind() in _SEQUENCES:
        return all(map(_succeeds, parts(node)))
    return _SUCCEEDS.fullmatch(node.text()) is not None
