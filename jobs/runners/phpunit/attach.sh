# PHPUnit is started by its path, which no shim sees. An empty entry in this list stands for PHP's own folder.
mkdir "$VERDICTBOT_PROBE/php" && echo "auto_prepend_file=\"$VERDICTBOT_PROBE/probe.php\"" >"$VERDICTBOT_PROBE/php/probe.ini"
export PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR:$VERDICTBOT_PROBE/php"
