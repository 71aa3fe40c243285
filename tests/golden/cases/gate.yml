failing:
  runs:
    - review --sandbox none --format json --description ../description.md
    - review --sandbox none --format sarif --description ../description.md
    - explain --format json --description ../description.md
  inputs:
    description.md: |
      ## Acceptance criteria

      - [ ] The cart shows its total

      ## Success metrics

      - The cart loads in under 200 ms
  base:
    .github/verdictbot.yml: |
      setup: ["true"]
      verify:
        - test ! -e broken
        - {run: test ! -e ../broken, cwd: app}
        - {run: "test -e tried || ! touch tried", retries: 1}
        - {run: "false", paths: [elsewhere/**]}
        - {check: build, app: github-actions}
      metrics:
        - {name: coverage, command: echo 70, min: 85}
        - {name: size, command: echo none, max: 1}
    README.md: |
      Start with `app/legacy.py`, or look in `tools/old/`.

      Call `compute_total()` or import `app.pricing`.

      Run `npm run bundle` with `--dry-mode` and `SHOP_TOKEN`.
    package.json: {scripts: {bundle: node bundle.js}}
    app/__init__.py: ""
    app/legacy.py: "OLD = 1\n"
    app/pricing.py: "RATE = 2\n"
    tools/old/run.sh: "echo old\n"
    app/cart.py: |
      import os
      parser.add_argument("--dry-mode")
      token = os.environ["SHOP_TOKEN"]
      def compute_total():
          return 1
    docs/adr/README.md: "- [One](0001-one.md)\n"
    docs/adr/0001-one.md: "# One\n\nStatus: Accepted\n\n## Context\n\nA.\n\n## Decision\n\nB.\n\n## Consequences\n\nC.\n"
  change:
    broken: ""
    package.json: {scripts: {}}
    app/legacy.py: null
    app/pricing.py: null
    tools/old/run.sh: null
    app/cart.py: "import os\n"
    app/binary.py: "\0\0"
    docs/adr/README.md: |
      | Record | Status |
      |---|---|
      | [One](0001-one.md) | Rejected |
      | [Nine](0009-nine.md) | Accepted |
    docs/adr/0002-two.md: "# Two\n\nStatus: Accepted\n\nSupersedes [One](0001-one.md)\n\n## Context\n\nA.\n"
    docs/adr/0003-three.md: "# Three\n\nStatus: Superseded by ADR-0007\n\n## Context\n\nA.\n\n## Decision\n\nB.\n\n## Consequences\n\nC.\n"

approved:
  runs: [review --sandbox none --format json, review --base nowhere]
  base:
    .github/verdictbot.yml: |
      verify: ["true"]
      gate: {acceptance-criteria: off, docs-alignment: advisory, adr-sync: off}
  change: {notes.txt: "A note.\n"}

no-commands:
  runs: [review --sandbox none --format json]
  change: {app.py: "_RATE = 1\n"}

setup-failed:
  runs: [review --sandbox none --format json]
  base:
    .github/verdictbot.yml: "{setup: [exit 3], verify: ['true'], gate: {pre-commit: required}}"
  change: {notes.txt: "A note.\n"}
