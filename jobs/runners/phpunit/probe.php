<?php
// Runs before every PHP program of the command, and has PHPUnit or Pest write JUnit XML. The project's PHP may be old.

namespace Verdictbot;

final class PhpUnitProbe
{
    const RUNNERS = ['phpunit' => 'phpunit', 'simple-phpunit' => 'phpunit', 'paratest' => 'phpunit', 'pest' => 'pest'];

    private $runner;
    private $folder;
    private $root;
    private $options;
    private $arguments;
    private $config;
    private $configCopy;
    private $report;

    public static function attach()
    {
        $program = basename(isset($_SERVER['argv'][0]) ? $_SERVER['argv'][0] : '', '.phar');
        if (!array_key_exists($program, self::RUNNERS) || !getenv('VERDICTBOT_PROBE') || getenv('VERDICTBOT_PHP_TEST')) {
            return;
        }
        putenv('VERDICTBOT_PHP_TEST=1'); // a run that a test starts is not recorded
        $_SERVER['VERDICTBOT_PHP_TEST'] = '1';
        $probe = new self(self::RUNNERS[$program]);
        $GLOBALS['argv'] = $_SERVER['argv'] = $probe->arguments;
        $GLOBALS['argc'] = $_SERVER['argc'] = count($probe->arguments);
        $process = getmypid();
        register_shutdown_function(function () use ($probe, $process) {
            if (getmypid() === $process) {
                register_shutdown_function([$probe, 'finish']); // after the project's own
            }
        });
    }

    private function __construct($runner)
    {
        $this->runner = $runner;
        $this->folder = getenv('VERDICTBOT_PROBE');
        $this->root = getenv('VERDICTBOT_PROBE_ROOT');
        $this->options = json_decode(file_get_contents("$this->folder/options.json"), true);
        $this->arguments = $_SERVER['argv'];
        $this->config = $this->findConfig();
        $this->askForReport();
        if ($this->options['runAll']) {
            $this->runPastFailures();
        }
        if ($this->options['files'] && $runner === 'phpunit' && !$this->valueOf('--filter')) {
            $this->chooseFiles();
        }
    }

    public function finish()
    {
        if ($this->configCopy) {
            unlink($this->configCopy);
        }
        clearstatcache();
        $isRecorded = is_file($this->report) ? $this->handInReport() : $this->recordLoadError();
        if ($isRecorded && $this->options['exitZero']) {
            exit(0);
        }
    }

    private function valueOf(...$names)
    {
        foreach ($this->arguments as $index => $word) {
            $parts = explode('=', $word, 2);
            if (in_array($parts[0], $names, true)) {
                return isset($parts[1]) ? $parts[1] : implode(array_slice($this->arguments, $index + 1, 1));
            }
        }
        return null;
    }

    private function findConfig()
    {
        $given = $this->valueOf('-c', '--configuration') ?: '.';
        $paths = array_filter([$given, "$given/phpunit.xml", "$given/phpunit.dist.xml", "$given/phpunit.xml.dist"], 'is_file');
        return $paths && !in_array('--no-configuration', $this->arguments, true) ? realpath(reset($paths)) : null;
    }

    private function configText()
    {
        return $this->config ? preg_replace('/<!--.*?-->/s', '', file_get_contents($this->config)) : '';
    }

    // There can be only one, so a report that the project asks for is used as it is.
    private function askForReport()
    {
        $logger = '/<(?:junit|log(?=[^>]*type="junit"))\b[^>]*(?:outputFile|target)="([^"]+)"/';
        $logs = !in_array('--no-logging', $this->arguments, true);
        if ($path = $this->valueOf('--log-junit')) {
            $this->report = $path[0] === '/' ? $path : getcwd() . "/$path";
        } elseif ($logs && preg_match($logger, $this->configText(), $found)) {
            $this->report = $found[1][0] === '/' ? $found[1] : dirname($this->config) . "/$found[1]";
        } else {
            $this->report = "$this->folder/" . uniqid('phpunit', true);
            array_push($this->arguments, '--log-junit', $this->report);
        }
        if (is_file($this->report)) {
            unlink($this->report);
        }
    }

    // No option undoes `stopOnFailure` in the settings. Their paths are relative, so the copy lies beside them.
    private function runPastFailures()
    {
        $this->arguments = array_values(preg_grep('/^--(stop-on-|bail$)/', $this->arguments, PREG_GREP_INVERT));
        $text = preg_replace('/\bstopOn\w+\s*=\s*["\']true["\']/', '', $this->configText(), -1, $count);
        if ($count && file_put_contents($copy = "$this->config.verdictbot", $text)) {
            array_push($this->arguments, '--configuration', $this->configCopy = $copy);
        }
    }

    // PHPUnit filters by class. Where a file is not named after a class that runs, all tests do.
    private function chooseFiles()
    {
        $classes = [];
        foreach (preg_grep('/\.php$/', $this->options['files']) as $file) {
            $class = preg_quote(basename($file, '.php'), '/');
            $code = is_file("$this->root/$file") ? file_get_contents("$this->root/$file") : '';
            if (!preg_match("/^\\s*(final\\s+)?class\\s+$class\\b/m", $code)) {
                return;
            }
            $classes[] = $class;
        }
        array_push($this->arguments, '--filter', '/\b(' . (implode('|', $classes) ?: '(?!)') . ')::/');
    }

    // A report that cannot be read is handed in too, since the run then ended early.
    private function handInReport()
    {
        $document = new \DOMDocument();
        $text = file_get_contents($this->report);
        $isRead = $text && $document->loadXML($text, LIBXML_NOERROR | LIBXML_NOWARNING | LIBXML_PARSEHUGE);
        $folder = "$this->folder/junit/$this->runner";
        is_dir($folder) || mkdir($folder, 0777, true);
        file_put_contents("$folder/" . uniqid('', true) . '.xml', $isRead ? self::corrected($document) : $text);
        return $isRead;
    }

    private static function corrected($document)
    {
        $path = new \DOMXPath($document);
        // Before version 10, a test with no assertion passes, and is still written down as an error.
        foreach ($path->query('//error[contains(@type, "Risky") or contains(@type, "Framework\OutputError")]') as $error) {
            $error->parentNode->removeChild($error);
        }
        foreach ($path->query('//testsuite') as $suite) {
            $suite->removeAttribute('errors');
        }
        // There, a test whose data provider fails is called `Error`.
        foreach ($path->query('//testsuite[contains(@name, "::")]/testcase[@name="Error"]') as $case) {
            list($class, $name) = explode('::', $case->parentNode->getAttribute('name'), 2);
            $case->setAttribute('classname', $class);
            $case->setAttribute('name', $name);
            $case->removeAttribute('file');
        }
        // Each message starts with the name of its test.
        foreach ($path->query('//failure/text() | //error/text()') as $message) {
            $message->data = preg_replace('/^[\w\\\\]+::.*\n/', '', $message->data);
        }
        return $document->saveXML();
    }

    private function recordLoadError()
    {
        $error = error_get_last();
        $loaded = preg_grep('/^' . preg_quote("$this->root/", '/') . '(?!(.*\/)?vendor\/).*Test\.php$/', get_included_files());
        if (!$loaded || !$error || !($error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR))) {
            return false;
        }
        $file = substr(end($loaded), strlen("$this->root/"));
        $entry = ['file' => $file, 'name' => [], 'status' => 'broken', 'message' => substr($error['message'], 0, 2000)];
        $lines = json_encode(['runner' => $this->runner]) . "\n" . json_encode($entry, JSON_PARTIAL_OUTPUT_ON_ERROR) . "\n";
        return file_put_contents("$this->folder/../results.jsonl", $lines, FILE_APPEND) !== false;
    }
}

PhpUnitProbe::attach();
