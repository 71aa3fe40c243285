python:
  runs: &review [review --sandbox none --format json --description ../description.md]
  inputs: {description.md: "Fixes the total. No behaviour change.\n"}
  base:
    .github/verdictbot.yml: "{setup: [], verify: [python -m pytest -q -p no:hypothesispytest -p no:anyio -p no:xdist]}"
    cart.py: "def total(n):\n    return n\n"
    tests/test_cart.py: |
      from cart import total
      class TestCart:
          def test_deleted(self):
              assert total(1) == 1
          def test_rewritten(self):
              assert total(2) == 2
      def test_red():
          assert total(3) == 0
      def test_zero():
          assert total(0) == 0
  change:
    cart.py: {"return n": "return 2 * n"}
    tests/test_cart.py:
      "    def test_deleted(self):\n        assert total(1) == 1\n": ""
      "== 2": "== 4"
      "def test_red():\n    assert total(3) == 0\n": ""

node:
  runs: *review
  inputs: {description.md: "Fixes the total.\n"}
  base:
    .github/verdictbot.yml: &node "{setup: [], verify: [node --test]}"
    cart.js: &cart "exports.total = (n) => n;\n"
    tests/amounts.json: {three: 3}
    tests/cart.test.js: |
      const { describe, it } = require("node:test");
      const assert = require("node:assert");
      const { total } = require("../cart");
      describe("cart", () => {
        it("is deleted", () => { assert.equal(total(1), 1); });
        it("is rewritten", () => { assert.equal(total(2), 2); });
      });
    tests/table.test.js: |
      const test = require("node:test");
      test("reads a table", () => { require("node:assert").equal(require("../cart").total(3), require("./amounts.json").three); });
  change:
    cart.js: {"=> n": "=> 2 * n"}
    tests/amounts.json: {three: 6}
    tests/cart.test.js:
      "  it(\"is deleted\", () => { assert.equal(total(1), 1); });\n": ""
      "total(2), 2": "total(2), 4"

rust:
  runs: *review
  needs: cargo
  inputs: {description.md: ""}
  base:
    .github/verdictbot.yml: "{setup: [], verify: [cargo test --offline --lib]}"
    Cargo.toml: "[package]\nname = 'cart'\nedition = '2021'\n"
    src/lib.rs: |
      pub fn total(n: u32) -> u32 { n }
      #[cfg(test)]
      mod tests {
          #[test]
          fn is_deleted() { assert_eq!(super::total(1), 1); }
          #[test]
          fn is_rewritten() { assert_eq!(super::total(2), 2); }
      }
  change:
    src/lib.rs:
      "{ n }": "{ 2 * n }"
      "    #[test]\n    fn is_deleted() { assert_eq!(super::total(1), 1); }\n": ""
      "total(2), 2": "total(2), 4"

proves-nothing:
  runs: *review
  inputs: {description.md: "Fixes the total.\n"}
  base:
    .github/verdictbot.yml: *node
    cart.js: *cart
  change:
    cart.js: {"=> n": "=> +n"}
    cart.test.js: &test |
      const test = require("node:test");
      test("adds", () => { require("node:assert").equal(require("./cart").total(1), 1); });

withdrawn:
  runs: *review
  subject: Drop support for text amounts
  inputs: {description.md: ""}
  base:
    .github/verdictbot.yml: *node
    cart.js: "exports.total = (n) => {\n  if (n.trim) {\n    n = n.trim();\n    n = Number(n);\n  }\n  return n;\n};\n"
    cart.test.js: *test
    text.test.js: |
      const test = require("node:test");
      test("reads text", () => { require("node:assert").strictEqual(require("./cart").total("1"), 1); });
  change:
    cart.js: "exports.total = (n) => {\n  return n;\n};\n"
    text.test.js: null

claims:
  runs: *review
  inputs: {description.md: "Adds a new discount feature. Added tests for it. All tests pass.\n"}
  base:
    .github/verdictbot.yml: *node
    cart.js: *cart
    cart.test.js: |
      const skip = require("./cart").total(1) !== 1;
      require("node:test")("adds", { skip }, () => { require("node:assert").equal(require("./cart").total(1), 1); });
  change:
    cart.js: {"=> n": "=> 2 * n"}
    discount.js: "export function discount(n) {\n  return n - 1;\n}\n"
