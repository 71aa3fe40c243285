# No shim can stand in for ./mvnw or ./gradlew, so both tools are reached through their own settings.
if grep -q '"exitZero": true' "$VERDICTBOT_PROBE/options.json"; then
  export MAVEN_OPTS="$MAVEN_OPTS -Dmaven.test.failure.ignore=true"
fi
if [ -d "${GRADLE_USER_HOME:-$HOME/.gradle}" ]; then
  mkdir -p "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d" &&
    cp "$VERDICTBOT_PROBE/init.gradle" "${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/verdictbot.gradle"
fi 2>/dev/null
