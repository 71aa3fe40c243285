// Turns the events of Mocha's runner into results. They are written at the end, as a test may have replaced `fs`.
const { options, chosen, record, succeedIf } = require("./record.cjs");

const messageOf = (error) => (error && error.message ? `${error.name || "Error"}: ${error.message}` : "");
const keyOf = (test) => [test.file, ...test.titlePath()].join("\0");

module.exports = class Recorder {
  constructor() {
    this.entries = [{ runner: "mocha" }];
    this.reported = new Set();
    this.hasFailures = this.hasEnded = false;
    process.on("exit", () => this.write());
    if (options.exitZero) succeedIf(() => this.hasEnded && (this.hasFailures || chosen.length > 0));
  }

  broken(file, error) {
    this.hasFailures = true;
    this.entries.push({ file, name: [], status: "broken", message: messageOf(error) });
  }

  listen(runner, { dryRun }) {
    const failedHooks = [];
    runner.on("test", (test) => this.add(test, "started"));
    runner.on("pass", (test) => this.add(test, dryRun ? "skipped" : "passed"));
    runner.on("pending", (test) => this.add(test, "skipped"));
    runner.on("fail", (test, error) => {
      if (test.type === "hook") failedHooks.push([test, error]);
      else this.add(test, "failed", error);
    });
    const end = () => {
      for (const [hook, error] of failedHooks.splice(0)) this.addHook(hook, error, runner);
      this.write();
    };
    process.on("exit", end);
    runner.on("end", () => {
      this.hasEnded = true;
      end();
    });
  }

  add(test, status, error, name = test.titlePath()) {
    if (status !== "started") this.reported.add(keyOf(test));
    if (status === "failed") this.hasFailures = true;
    this.entries.push({ file: test.file || "", name, status, message: messageOf(error) });
  }

  // A hook's failure is that of the tests which it kept from running. Under --parallel these are not known.
  addHook(hook, error, runner) {
    const missed = [];
    const isSelected = (test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
    if (hook.parent && hook.parent.eachTest) {
      hook.parent.eachTest((test) => !this.reported.has(keyOf(test)) && isSelected(test) && missed.push(test));
    }
    for (const test of missed) this.add(test, test.isPending() ? "skipped" : "failed", error);
    if (hook.title.startsWith('"after') || missed.every((test) => test.isPending())) {
      this.add(hook, "failed", error, [...hook.titlePath().slice(0, -1), hook.originalTitle || hook.title]);
    }
  }

  write() {
    try {
      this.entries.splice(0).forEach(record);
    } catch {
      // `fs` is still replaced. The run goes on, and is known by its exit code.
    }
  }
};
