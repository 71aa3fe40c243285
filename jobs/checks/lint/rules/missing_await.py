"""Calls whose promise, coroutine or future is dropped.

Without a type checker, a call counts only where its target is plainly async: defined so in this file or in the one
that it is imported from, or well known.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from ast_grep_py import SgNode

from jobs.checks.lint.rule import Hit, Rule
from jobs.languages.imports import find_imports
from jobs.languages.nodes import FUNCTIONS, arguments, enclosing, field_text, parent_kind, parts, statements
from jobs.languages.resolver import Resolver
from jobs.languages.source import Source, read_source
from jobs.workspace.snapshot import Snapshot

_WELL_KNOWN = {
    "javascript": re.compile(
        r"fetch|Promise\.(?:all|allSettled|race|any)|(?:fs\.promises|fsPromises)\.\w+"
        r"|(?s:expect\(.*\)\s*\.(?:resolves|rejects)\.[\w.]+)"
    ),
    "python": re.compile(r"asyncio\.(?:sleep|wait|wait_for|to_thread)|(?:anyio|trio)\.sleep"),
    "rust": re.compile(r"tokio::(?:time::(?:sleep|timeout)|fs::\w+)"),
}
_PROMISE_MODULES = ("fs/promises", "timers/promises")
_CLASS_BODIES = ("class_body", "class_definition", "impl_item")
_ASYNC = re.compile(
    r"(?:(?:pub(?:\([\w: ]+\))?|public|private|protected|static|override)\s+)*async\b(?!\s*(?:function\s*)?\*)"
)
_DEFINITIONS = {
    "javascript": ("function_declaration", "variable_declarator"),
    "python": ("function_definition",),
    "rust": ("function_item",),
}
_SUGGESTIONS = {
    "javascript": "Await or return it. To let it run by itself, add a `.catch` or mark it with `void`.",
    "python": "Await it, or hand it to `asyncio.create_task`.",
    "rust": "Add `.await`, or spawn it.",
}


def rule(resolver_for: Callable[[Snapshot], Resolver]) -> Rule:
    @cache
    def async_names_in(snapshot: Snapshot, path: str) -> frozenset[str]:
        source = read_source(snapshot, path)
        if source is None or source.language.name not in _DEFINITIONS or "async" not in source.text:
            return frozenset()
        return frozenset(name for name, each in _async_functions(source).items() if not enclosing(each, FUNCTIONS))

    def imported_async_names(source: Source, wanted: set[str]) -> Iterator[str]:
        for imported in find_imports(source) if wanted and source.language.name != "rust" else ():
            for local in wanted.intersection(imported.names):
                paths = resolver_for(source.snapshot).resolve(source, imported)
                is_async = any(imported.names[local] in async_names_in(source.snapshot, path) for path in paths)
                if is_async or imported.module.removeprefix("node:") in _PROMISE_MODULES:
                    yield local

    def find(source: Source) -> Iterator[Hit]:
        calls = list(_dropped_calls(source))
        plain_names = {name for _, name in calls if name.isidentifier()}
        own = _async_functions(source) if calls and "async" in source.text else {}
        imported = set(imported_async_names(source, plain_names - own.keys()))
        for call, name in calls:
            target = own.get(name) or _own_method(call, name, source)
            is_async = target or name in imported or _WELL_KNOWN[source.language.name].fullmatch(name)
            if is_async and not _is_shadowed(call, name) and not _is_meant(call, target, source):
                issue = f"The result of `{name.rpartition(')')[2]}` is never awaited."
                # Making the function async, anywhere in the file, is enough to bring this about.
                yield Hit.at(call, issue, _SUGGESTIONS[source.language.name], scope=source.root, code=name)

    return Rule("missing-await", dict.fromkeys(_DEFINITIONS, find))


def _dropped_calls(source: Source) -> Iterator[tuple[SgNode, str]]:
    """Calls that are whole statements, each with what it calls. In `load().then(show)` that is `load`."""
    for statement in source.nodes("expression_statement"):
        call = statement.child(0)
        if call is None or call.kind() not in ("call", "call_expression"):
            continue
        callee = call.field("function")
        while callee and field_text(callee, "property") == "then" and len(arguments(callee.parent() or call)) < 2:
            receiver = callee.field("object")
            callee = receiver.field("function") if receiver else None
        if callee:
            yield call, callee.text()


def _async_functions(source: Source) -> dict[str, SgNode]:
    """Functions, not methods, whose name has no other definition in the file."""
    definitions = [(field_text(each, "name"), each) for each in source.nodes(*_DEFINITIONS[source.language.name])]
    counts = Counter(name for name, _ in definitions)
    return {name: each for name, each in definitions if counts[name] == 1 and _is_async(each) and not _owner(each)}


def _owner(definition: SgNode) -> SgNode | None:
    """The class of a method."""
    holder = enclosing(definition, (*FUNCTIONS, *_CLASS_BODIES, "trait_item"))
    return holder if holder and holder.kind() not in FUNCTIONS else None


def _own_method(call: SgNode, callee: str, source: Source) -> SgNode | None:
    receiver, _, name = callee.partition(".")
    if receiver not in ("this", "self") or "." in name or "async" not in source.text:
        return None
    owner = enclosing(call, (*_CLASS_BODIES, "object", "function_expression", "function_declaration"))
    if owner is None or owner.kind() not in _CLASS_BODIES:
        return None
    members = (each.field("definition") or each for each in parts(owner.field("body") or owner))
    named = (each for each in members if name in (field_text(each, "name"), field_text(each, "property")))
    return next((each for each in named if _is_async(each)), None)


def _is_async(definition: SgNode) -> bool:
    function = definition.field("value") or definition
    if function.kind() not in FUNCTIONS or not _ASYNC.match(function.text()):
        return False
    # A decorator may turn a coroutine function into a plain one.
    wrapper = function.parent()
    decorators = parts(wrapper)[:-1] if wrapper and wrapper.kind() == "decorated_definition" else []
    return all(each.text() in ("@staticmethod", "@classmethod") for each in decorators)


def _is_shadowed(call: SgNode, name: str) -> bool:
    functions = (each for each in call.ancestors() if each.kind() in FUNCTIONS)
    parameters = " ".join(field_text(each, "parameters") + field_text(each, "parameter") for each in functions)
    return name in re.findall(r"[\w$]+", parameters)


def _is_meant(call: SgNode, target: SgNode | None, source: Source) -> bool:
    """Where nothing can be awaited, and the idiom is to start the work and go on."""
    caller = enclosing(call, FUNCTIONS)
    if source.language.name == "python":
        blocks = (each for each in call.ancestors() if each.kind() == "with_statement")
        return any(re.search(r"raises|warns", parts(each)[0].text(), re.IGNORECASE) for each in blocks)
    if source.language.name == "rust" or (caller and _ASYNC.match(caller.text())):
        return False
    if caller is None:
        return target is not None
    hook = caller.ancestors()[1] if parent_kind(caller) == "arguments" else None
    if hook and field_text(hook, "function").endswith("Effect"):
        return True
    body = (target.field("value") or target).field("body") if target else None
    return any(each.field("handler") for each in statements(body))  # it catches its own errors
