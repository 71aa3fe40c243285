"""The one fake GitHub: an Enterprise-style host on loopback, with state, real git, and GitHub's refusals.

    def test_a_clean_change_passes(github):
        service = start_service(env=github.env)
        github.webhooks.url = f"{service.url}/webhook"
        shop = github.create_repository("acme/shop", {"a.py": "x = 1\\n"})
        pull = shop.open_pull({"a.py": "x = 2\\n"})
        assert pull.wait_for_check().conclusion == "success"

        github.faults.fail("issues/create-comment", 502, after_write=True)
        with github.webhooks.held() as events:
            pull.push({"a.py": "x = 3\\n"})
            pull.comment("/review", by="maintainer")
        for event in reversed(events):
            github.webhooks.send(event)

Start at `host.py`; what people do is in `repository.py` and `pulls.py`. Every repository has a `maintainer` (write)
and a `contributor` (write), who is the default author. Anyone else can only read.

A request that a correct client never sends is refused and listed in `github.violations`, which fails the test at
teardown. Operations are named by their ids in GitHub's OpenAPI description, or `graphql`, `git/fetch`, `git/push`.
"""
