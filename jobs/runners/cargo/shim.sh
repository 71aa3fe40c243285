find_real
[ "$1" = test ] && read_output cargo_output:CargoOutput "$@"
