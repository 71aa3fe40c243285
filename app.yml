# The GitHub App's manifest, with the least permissions that it needs. The page /setup registers it, with its own addresses.
# With `contents: write` in place of `read`, verdictbot also resolves the threads of fixed findings,
# and `/review apply` can commit.
name: verdictbot
description: A required check for pull requests that takes nothing on trust.
url: https://verdictbot.example.com
hook_attributes:
  url: https://verdictbot.example.com/webhook
public: false

default_permissions:
  checks: write # the check run
  pull_requests: write # the summary comment, inline comments, answers to commands
  contents: read # fetching commits, and the policy file
  issues: read # criteria in the issues that a pull request closes
  merge_queues: read # merge_group events
  metadata: read # who has write permission

default_events:
  - pull_request
  - issues
  - issue_comment
  - pull_request_review_comment
  - check_run
  - merge_group
