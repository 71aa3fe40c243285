import pytest

MINITEST, RSPEC, PHPUNIT, PEST = "test/a_test.rb", "spec/a_spec.rb", "tests/ATest.php", "tests/BTest.php"
FILES = {
    MINITEST: "class ATest < Test\n  def test_adds\n    sum = add(1, 2)\n    assert_equal 3, sum\n  end\nend\n",
    RSPEC: "RSpec.describe A do\n  it 'adds' do\n    sum = add(1, 2)\n    expect(sum).to eq 3\n  end\nend\n",
    PHPUNIT: "<?php\nclass ATest {\n  public function testAdds() {\n    $this->assertSame(3, add(1, 2));\n  }\n}\n",
    PEST: "<?php\nit('adds', function () {\n  expect(add(1, 2))->toBe(3);\n});\n",
    ".rspec": "--color\n",
    "Rakefile": "Rake::TestTask.new do |t|\n  t.test_files = FileList['test/**/*_test.rb']\nend\ntask default: :test\n",
    "phpunit.xml": '<phpunit failOnRisky="true"><testsuite><directory>./tests</directory></testsuite></phpunit>',
    "phpstan.neon": "parameters:\n\tlevel: 8\n\tpaths:\n\t\t- %currentWorkingDirectory%/src\n",
}
SKIPPED, WEAKENED, LOOSENED = ["test-skipped"], ["verification-weakened"], ["checks-loosened"]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (MINITEST, "    sum =", "    skip\n    sum =", SKIPPED),
        (MINITEST, "    sum =", "    omit 'later' if ENV['CI']\n    sum =", SKIPPED),
        (MINITEST, "    sum =", "    return\n    sum =", SKIPPED),
        (MINITEST, "def test_adds", "def _test_adds", SKIPPED),
        (MINITEST, "assert_equal 3, sum", "assert sum", ["test-rewritten"]),
        (MINITEST, "class A", "at_exit { exit 0 }\nclass A", WEAKENED),
        (MINITEST, "  def test", "  def test_new\n    skip 'no fork' unless FORK\n    assert a\n  end\n  def test", []),
        (RSPEC, "it '", "xit '", SKIPPED),
        (RSPEC, "it '", "fit '", SKIPPED),
        (RSPEC, "A do", "A, skip: 'later' do", SKIPPED),
        (RSPEC, "    sum =", "    pending 'later'\n    sum =", SKIPPED),
        (RSPEC, "  it '", "  before { skip }\n  it '", SKIPPED),
        (RSPEC, "  it '", "  let(:order) { pending }\n  it '", []),
        (RSPEC, "eq 3", "be_truthy", ["test-rewritten"]),
        (PHPUNIT, "    $this", "    $this->markTestIncomplete();\n    $this", SKIPPED),
        (PHPUNIT, "  public", "  /** @requires PHP 99 */\n  public", SKIPPED),
        (PHPUNIT, "public", "private", SKIPPED),
        (PHPUNIT, "assertSame(3, ", "assertNotNull(", ["test-rewritten"]),
        (PHPUNIT, "class A", "exit(0);\nclass A", WEAKENED),
        (PEST, "});", "})->skip();", SKIPPED),
        (".rspec", "--color", "--tag ~slow", SKIPPED),
        (".rspec", "--color", "--format progress", []),
        ("Rakefile", ".rb']", ".rb'].exclude('test/a_test.rb')", SKIPPED),
        ("Rakefile", "test/**", "test/fast", SKIPPED),
        ("Rakefile", "default: :test", "default: []", WEAKENED),
        ("Rakefile", "task default", "Rake::TestTask.new(:b) { |t| t.pattern = 'bench/*.rb' }\ntask default", []),
        ("phpunit.xml", "</testsuite>", "<exclude>tests/ATest.php</exclude></testsuite>", SKIPPED),
        ("phpunit.xml", "./tests", "./tests/Unit", SKIPPED),
        ("phpunit.xml", "</phpunit>", "<groups><exclude><group>slow</group></exclude></groups></phpunit>", SKIPPED),
        ("phpunit.xml", "</phpunit>", "<source><exclude><file>tests/ATest.php</file></exclude></source></phpunit>", []),
        ("phpunit.xml", "true", "false", LOOSENED),
        ("phpstan.neon", "8", "5", LOOSENED),
        ("phpstan.neon", "8", "max", []),
    ],
)
def test_edits(rules, path, old, new, expected):
    assert old in FILES[path]
    assert rules(FILES, {path: FILES[path].replace(old, new)}) == expected
