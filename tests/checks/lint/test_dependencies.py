import json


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
