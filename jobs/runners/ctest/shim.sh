find_real
if is_probing; then
  folder=. before= asks=yes
  for word; do
    [ "$before" = --test-dir ] && folder=$word
    case "$word" in
    --output-junit) asks= ;;
    --build-and-test | -S | --script | --version | -N | --show-only*) exec "$real" "$@" ;;
    esac
    before=$word
  done
  # CTest builds nothing, and the files may have been swapped since the last build. With a preset, or from a
  # subdirectory, the build folder is not known, so every one in the tree is brought up to date.
  if grep -q '"runAll": true' "$VERDICTBOT_PROBE/options.json"; then
    [ -f "$folder/CMakeCache.txt" ] && depth=1 || { folder=$VERDICTBOT_PROBE_ROOT depth=5; }
    find "$folder" -maxdepth "$depth" -name _deps -prune -o -name CMakeCache.txt -print | while read -r cache; do
      cmake --build "${cache%/*}" -j 4 || exit
    done || exit
    set -- "$@" --output-on-failure
  fi
  # An older CTest has no such option.
  if [ "$asks" ] && "$real" --help | grep -q -e --output-junit; then
    set -- "$@" --output-junit "$(junit_file ctest)"
  fi
  unset VERDICTBOT_PROBE # a run that a test starts is not recorded
fi
