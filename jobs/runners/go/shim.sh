find_real
[ "$1" = test ] && read_output go_output:GoOutput "$@"
