# Records each result of minitest, test-unit and RSpec. Every Ruby process of the command loads it, before Bundler.
# So it requires nothing, not even json: that would pick a gem's version before the Gemfile does.
# It listens and never wraps a test, so that no backtrace shows it.
module VerdictbotProbe
  IN_TEST = "VERDICTBOT_RUBY_TEST"
  TEST_FILE = %r{(?:_test|_spec|/(?:test|spec)_(?!helpers?\.)[^/]*)\.rb\z}

  class << self
    def attach(folder, root)
      @results, @options = "#{folder}/../results.jsonl", File.read("#{folder}/options.json")
      @root, @start = "#{root}/", Dir.pwd
      name_of = Module.instance_method(:name)
      TracePoint.new(:end) { |event| hook(name_of.bind(event.self).call, event.self) }.enable
      TOPLEVEL_BINDING.receiver.extend(KeepLoading) if option?("runAll")
      process = Process.pid
      at_exit { finish($!) if Process.pid == process } # the first to be registered, so the last to run
    end

    def option?(name)
      @options.include?(%("#{name}": true))
    end

    def chosen?(path)
      @options.include?('"files": []') || @options.include?(quote(relative(path)))
    end

    # True for the first reporter only. A later one belongs to a test that runs tests.
    def listen_to?(reporter, runner)
      @reporters ||= {}
      write("runner" => runner) unless @reporters.key?(runner)
      (@reporters[runner] ||= reporter).equal?(reporter)
    end

    def record(path, name, status, message = "")
      ENV[IN_TEST] = status == "started" ? "1" : nil
      summary = message.to_s[0, 2000].scrub.split.join(" ") # the expected and the actual value are on separate lines
      write("file" => relative(path), "name" => name, "status" => status, "message" => summary)
    end

    def load_failed(path, error)
      write("runner" => defined?(Test::Unit::TestCase) ? "test-unit" : "minitest") unless @output
      @load_failed = true
      record(path, [], "broken", describe(error))
    end

    def describe(error)
      error.class.name.to_s.start_with?("RSpec::") ? error.message : "#{error.class}: #{error.message}"
    end

    def file_of(test_class, method)
      Array(test_class.instance_method(method).source_location).first
    rescue NameError
      nil
    end

    def relative(path)
      full = File.expand_path(path.to_s, @start)
      path && full.start_with?(@root) ? full[@root.size..-1] : "."
    end

    private

    def hook(name, defined)
      case name
      when "Minitest::CompositeReporter" then defined.prepend(MinitestReporter)
      when "Minitest::Test" then defined.singleton_class.prepend(MinitestFilter)
      when "Test::Unit::UI::TestRunnerMediator" then defined.prepend(TestUnitMediator)
      when "Test::Unit::TestCase" then defined.prepend(TestUnitFilter)
      when "RSpec::Core::Reporter" then defined.prepend(RSpecReporter)
      when "RSpec::Core::FilterManager" then defined.prepend(RSpecFilter)
      when "RSpec::Core::Configuration" then defined.prepend(RSpecKeepLoading) if option?("runAll")
      end
    end

    def finish(error)
      if error && !@output && !error.is_a?(SystemExit)
        paths = [error.message, *error.backtrace].map { |line| line.scrub[/\A[^:\n]+/].to_s }
        path = paths.reverse.find { |file| TEST_FILE =~ file && relative(file) != "." }
        load_failed(path, error) if path
      end
      exit(true) if @output && option?("exitZero")
      exit(false) if @load_failed && option?("runAll")
    end

    def write(entry)
      @output ||= File.open(@results, "ab")
      fields = entry.map do |key, value|
        "#{quote(key)}: #{value.is_a?(Array) ? "[#{value.map { |part| quote(part) }.join(", ")}]" : quote(value)}"
      end
      @output.syswrite("{#{fields.join(", ")}}\n")
    rescue IOError, SystemCallError
      nil # a test closed the file; the exit code still stands
    end

    # As Python writes a path in JSON, so that `chosen?` can look for it.
    def quote(value)
      text = String.new(value.to_s).force_encoding("UTF-8").scrub.gsub(/["\\]/) { |sign| "\\#{sign}" }
      escaped = text.gsub(/[^ -~]/) { |sign| sign.encode("UTF-16BE").unpack("n*").map { |unit| "\\u%04x" % unit }.join }
      %("#{escaped}")
    end
  end

  # Rake requires the test files in turn, and would stop at the first that does not load.
  module KeepLoading
    private

    def require(path)
      super
    rescue ScriptError, StandardError => error
      raise unless TEST_FILE =~ path.to_s && File.file?(path)
      VerdictbotProbe.load_failed(path, error)
    end
  end

  module MinitestReporter
    def start(*)
      VerdictbotProbe.listen_to?(self, "minitest")
      super
    end

    def prerecord(test_class, method)
      file = VerdictbotProbe.listen_to?(self, "minitest") && VerdictbotProbe.file_of(test_class, method)
      VerdictbotProbe.record(file, verdictbot_name(test_class.name, method), "started") if file
      super
    end

    def record(result)
      if VerdictbotProbe.listen_to?(self, "minitest")
        group = result.respond_to?(:klass) ? result.klass : result.class.name # before 5.11, it is the test itself
        file = result.respond_to?(:klass) ? Array(result.source_location)[0] : VerdictbotProbe.file_of(result.class, result.name)
        status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
        VerdictbotProbe.record(file, verdictbot_name(group, result.name), status, result.failure && result.failure.message)
      end
      super
    end

    private

    # Without a spec's number, which shifts when a test is added above it.
    def verdictbot_name(group, method)
      [*group.to_s.split("::"), method.to_s.sub(/\Atest_\d{4}_/, "")]
    end
  end

  module MinitestFilter
    def runnable_methods
      super.select { |method| VerdictbotProbe.chosen?(VerdictbotProbe.file_of(self, method)) }
    end
  end

  module TestUnitMediator
    def initialize(*)
      super
      return unless VerdictbotProbe.listen_to?(self, "test-unit")
      id = nil
      faults = []
      add_listener(Test::Unit::TestResult::FAULT) do |fault|
        next faults << fault if id
        VerdictbotProbe.record(nil, [fault.test_name], "failed", fault.message) if fault.critical? # in `startup`
      end
      add_listener(Test::Unit::TestCase::STARTED_OBJECT) do |test|
        name = [*test.class.name.to_s.split("::"), test.local_name.sub(/\Atest: /, "")]
        id = [VerdictbotProbe.file_of(test.class, test.method_name), name]
        VerdictbotProbe.record(*id, "started")
      end
      add_listener(Test::Unit::TestCase::FINISHED_OBJECT) do
        failure = faults.find { |fault| %w[Failure Error].include?(fault.label) }
        skip = faults.find { |fault| %w[Omission Pending].include?(fault.label) }
        VerdictbotProbe.record(*id, failure ? "failed" : skip ? "skipped" : "passed", failure && failure.message) if id
        id = nil
        faults.clear
      end
    end
  end

  module TestUnitFilter
    def valid?
      super && VerdictbotProbe.chosen?(VerdictbotProbe.file_of(self.class, method_name))
    end
  end

  module RSpecReporter
    { started: "started", passed: "passed", failed: "failed", pending: "skipped" }.each do |event, status|
      define_method("example_#{event}") do |example|
        if VerdictbotProbe.listen_to?(self, "rspec")
          message = example.exception && VerdictbotProbe.describe(example.exception)
          VerdictbotProbe.record(example.metadata[:absolute_file_path], verdictbot_name(example), status, message)
        end
        super(example)
      end
    end

    def start(*)
      VerdictbotProbe.listen_to?(self, "rspec")
      super
    end

    def notify_non_example_exception(error, context)
      if VerdictbotProbe.listen_to?(self, "rspec")
        VerdictbotProbe.record(context[/while loading (\S+\.rb)/, 1], [], "broken", VerdictbotProbe.describe(error))
      end
      super
    end

    def fail_fast_limit_met?
      !VerdictbotProbe.option?("runAll") && super
    end

    private

    def verdictbot_name(example)
      (@verdictbot_names ||= {}.compare_by_identity)[example] ||= begin
        own = example.metadata[:description_args].empty? ? verdictbot_first_line(example) : example.description
        [*example.example_group.parent_groups.reverse.map(&:description), own]
      end
    end

    # RSpec names an example with no description only once it has run, and differently if it raises.
    def verdictbot_first_line(example)
      code = File.readlines(example.metadata[:absolute_file_path])[example.metadata[:line_number] - 1, 20].join
      code.scrub[/(?:\{|\bdo\b)\s*(.*?)(?:\s*\})?\s*$/, 1] || example.location
    rescue StandardError
      example.location
    end
  end

  module RSpecFilter
    def prune(examples)
      super.select { |example| VerdictbotProbe.chosen?(example.metadata[:absolute_file_path]) }
    end
  end

  module RSpecKeepLoading
    def load_spec_files
      super
      RSpec.world.wants_to_quit = false
    end
  end

  folder, root = ENV.values_at("VERDICTBOT_PROBE", "VERDICTBOT_PROBE_ROOT")
  attach(folder, root) if folder && root && !ENV[IN_TEST] # a run that a test starts is not recorded
end
