case "$VERDICTBOT_PROBE" in
  *" "*) ;; # RUBYOPT has no quoting
  *) export RUBYOPT="${RUBYOPT:+$RUBYOPT }-r$VERDICTBOT_PROBE/probe.rb" ;;
esac
