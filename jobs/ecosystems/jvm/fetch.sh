#!/bin/sh
# verdictbot-fetch PROGRAM ARGUMENT... runs a Maven or Gradle command for what it downloads, and runs no test.
# Both tools download a plug-in or a library only when a step needs it, so nothing less than the build will do.
work=$(mktemp -d) || exit
[ -f "$1" ] && chmod +x "$1"
case "${1##*/}" in
mvn*)
  # Surefire downloads its provider only once it has found test classes: so take every class, and no method.
  none='*#verdictbotRunsNoTest'
  set -- "$@" -B --fail-at-end "-Dtest=$none" "-Dit.test=$none" -DfailIfNoTests=false -Dinvoker.skip=true \
    -Dsurefire.failIfNoSpecifiedTests=false -Dit.failIfNoSpecifiedTests=false \
    -Dfailsafe.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore=true -Djacoco.haltOnFailure=false
  ;;
*)
  cat >"$work/fetch.gradle" <<'GRADLE'
allprojects { project ->
  tasks.withType(AbstractTestTask) { task ->
    task.onlyIf {
      if (task instanceof Test) task.classpath.files
      project.configurations.findAll { it.name in ['jacocoAgent', 'jacocoAnt'] }.each { it.files }
      false
    }
  }
}
GRADLE
  set -- "$@" --continue --init-script "$work/fetch.gradle" -Dorg.gradle.configuration-cache=false
  ;;
esac
{ "$@" 2>&1; echo $? >"$work/exit"; } | tee "$work/log"

# A step that fails with everything downloaded, as when the code does not compile, is for verification to report.
if grep -Eq 'Failed to execute goal|Execution failed for task' "$work/log" &&
  ! grep -Eq 'Could not (resolve|transfer|download|GET|HEAD|find artifact)|could not be resolved' "$work/log"; then
  exit 0
fi
exit "$(cat "$work/exit")"
