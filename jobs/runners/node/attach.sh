export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$VERDICTBOT_PROBE/preload.cjs\""
