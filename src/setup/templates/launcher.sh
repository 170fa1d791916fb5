# This is shim/bin/@NAME@. It runs the next @NAME@ on PATH, and gives it a PATH without this folder.

# Whether a program is a script that calls this one, as a wrapper or a copy of it does.
calls_us() {
    read -r shim_line
    case $shim_line in '#!'*sh) ;; *) return 1 ;; esac
    while read -r shim_line || [ -n "$shim_line" ]; do
        case $shim_line in *shim/bin/@NAME@*) return 0 ;; esac
    done
    return 1
}

shim_rest=$PATH: shim_path= shim_is_linked=
while [ -n "$shim_rest" ]; do
    shim_folder=${shim_rest%%:*} shim_rest=${shim_rest#*:}
    [ "$shim_folder" -ef @LAUNCHERS@ ] && continue
    shim_path=$shim_path:$shim_folder
    [ "$shim_folder/@NAME@" -ef "$0" ] && shim_is_linked=1
done
PATH=${shim_path#:}

shim_rest=$PATH: shim_client= shim_last_tried=
while [ -n "$shim_rest" ] && [ -z "$shim_client" ]; do
    shim_folder=${shim_rest%%:*} shim_rest=${shim_rest#*:}
    shim_file=${shim_folder:-.}/@NAME@
    if ! [ -f "$shim_file" ] || ! [ -x "$shim_file" ] || [ "$shim_file" -ef "$0" ]; then continue; fi
    case ${SHIM_PASSED-}: in *":$shim_file:"*) continue ;; esac
    # Such a script gets its turn, and is passed over when it comes back here.
    if [ -r "$shim_file" ] && calls_us <"$shim_file"; then
        export SHIM_PASSED="${SHIM_PASSED-}:$shim_file"
        exec "$shim_file" "$@"
    fi
    # A link to this script stays on PATH, where a wrapper may find it. So try the next program then.
    case ${SHIM_TRIED-}: in *":$shim_file:"*) shim_last_tried=$shim_file && continue ;; esac
    [ -z "$shim_is_linked" ] || export SHIM_TRIED="${SHIM_TRIED-}:$shim_file"
    # The run that was begun for that wrapper watches this program too.
    if [ -n "$shim_last_tried" ] && [ -n "${SHIM_WATCH-}" ]; then exec "$shim_file" "$@"; fi
    shim_client=$shim_file
done
[ -n "$shim_client" ] || shim_client=$shim_last_tried
[ -n "$shim_client" ] || shim_client=@ALIASED@
if ! [ -x "$shim_client" ]; then
    echo '@NAME@: command not found' >&2
    exit 127
fi
set -- "$shim_client" "$@"
