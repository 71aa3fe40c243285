real="${0%/*}/../.verdictbot/bun"
[ "$1" = test ] && read_output bun_output:BunOutput "$@"
exec "$real" "$@"
