import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.errors import PolicyError
from config.globs import matches
from config.policy import AwaitedCheck, Policy, Step, parse_policy
from config.text import decode

CLEAN = "fail_on: major\nverify:\n  - make test\nrules:\n  todo: off\n"


def test_an_empty_file_means_the_defaults():
    assert parse_policy("# nothing yet\n") == Policy()


def test_no_commands_is_not_the_same_as_no_word_on_commands():
    assert parse_policy("verify: []").verify == ()
    assert parse_policy("verify:").verify is None


def test_an_entry_is_a_string_a_step_or_a_check():
    policy = parse_policy("verify:\n- true\n- {run: npm test, cwd: ./api/, paths: api/**}\n- {check: e2e}")
    assert policy.verify == (
        Step(run="true"),
        Step(run="npm test", cwd="api", paths=("api/**",)),
        AwaitedCheck(check="e2e"),
    )


def test_values_stay_as_they_were_typed():
    assert parse_policy("sandbox: {env: {VERSION: 1.10, DEBUG: no}}").sandbox.env == {"VERSION": "1.10", "DEBUG": "no"}


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        b"---\nFail-On: Major\nVERIFY: make test\nRules: {TODO: Off}",
        b'{"fail_on": "major", "verify": ["make test"], "rules": {"todo": "off"}}',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert parse_policy(decode(saved)) == parse_policy(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mode: enforce\nverfy: []", "line 2: unknown key 'verfy'; the nearest valid key is 'verify'"),
        (
            "verify:\n- make\n- {run: make, timout: 5}",
            "line 3: unknown key 'timout' in verify[1]; the nearest valid key is 'timeout'",
        ),
        ("runtimes: {nodejs: 22}", "unknown key 'nodejs' in runtimes; the nearest valid key is 'node'"),
        ("sandbox: {network: [https://example.com]}", "must be a host, host:port"),
        ("verify: [{run: make, junit: ../out.xml}]", "must be a path inside the repository"),
        ("verify:\n- {check: e2e, ap: ci}", "the nearest valid key is 'app'"),
        (
            "rules:\n  debug-outputs: off",
            "line 2: unknown key 'debug-outputs' in rules; the nearest valid key is 'debug-output'",
        ),
        ("gate: {docs: off}", "unknown key 'docs' in gate"),
        ("\nfail_on: nit", "line 2: fail_on should be 'blocker' or 'major'"),
        ("verify: [a]\nverify: [b]", "line 2: the key 'verify' appears twice"),
        ("verify:\n\t- make", "indent with spaces"),
        ("version:\xa01\nverify: []", "line 1: it has a no-break space"),
        ("```yaml\nverify: []\n```", "line 1: a Markdown code fence"),
        ('// ours\n{\n"verify": []\n}', "line 1: JSON has no comments"),
        ("verify:\n- echo done: yes", "needs quotes"),
        ("ignore: [**/gen]", "needs quotes"),
        ("verify: [{run: make, cwd: ../other}]", "must be a folder inside the repository"),
        ("metrics: [{name: size, command: du}]", "needs min or max"),
        ("version: 2", "version must be 1"),
        ("just words", "should be a mapping"),
        ("a: &a [*a]", "nested too deeply"),
        ("#" * 300_000, "the limit is 256,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(PolicyError) as raised:
        parse_policy(text)
    assert message in str(raised.value)


def test_aliases_cannot_blow_a_small_file_up():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 10)]
    with pytest.raises(PolicyError, match="expands"):
        parse_policy("\n".join(["l0: &l0 [x]", *levels]))


@given(
    st.lists(
        st.sampled_from(
            [*sorted(Policy.key_names()), "run", "check", ": ", "\n", "  ", "- ", "[", "]", "{", "}", ",", "1", "~"]
        )
    )
)
def test_any_text_gives_a_policy_or_a_message(pieces):
    try:
        result = parse_policy("".join(pieces))
    except PolicyError as error:
        result = str(error)
    assert isinstance(result, Policy) or result.startswith(".github/verdictbot.yml")


@pytest.mark.parametrize(
    ("path", "patterns", "expected"),
    [
        ("src/a/b.py", ["src"], True),
        ("src/a/b.py", ["./src/"], True),
        ("vendor/src/b.py", ["src"], False),
        ("src2/b.py", ["src"], False),
        ("docs/a.md", ["*.md"], True),
        ("src/a/b.py", ["src/*.py"], False),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], True),
        ("web/a.ts", ["**", "!web/**"], False),
        ("src/secret/a.py", ["src", "!src/secret/**"], False),
        ("any/file", ["."], True),
    ],
)
def test_path_patterns(path, patterns, expected):
    assert matches(path, patterns) is expected
