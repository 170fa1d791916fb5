# The extension runs this in place of its own program, which moves with each update.
shim_client=
for shim_file in @EXTENSION@-[0-9]*/@PROGRAM@; do
    if [ -x "$shim_file" ] && { [ -z "$shim_client" ] || [ "$shim_file" -nt "$shim_client" ]; }; then
        shim_client=$shim_file
    fi
done
set -- "${shim_client:-@NAME@}" "$@"
