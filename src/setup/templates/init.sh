# Written by `shim enable`, and removed by `shim disable`. bash, zsh and sh read it as they start.

# Puts the launchers first on PATH. It runs again before each prompt, since later lines and version
# managers put their own folders there.
__shim_path() {
    case $PATH in @LAUNCHERS@:*) [ -d @LAUNCHERS@ ] || hash -r; return 0 ;; esac
    __shim_rest=$PATH: __shim_new=@LAUNCHERS@
    while [ -n "$__shim_rest" ]; do
        [ "${__shim_rest%%:*}" = @LAUNCHERS@ ] || __shim_new=$__shim_new:${__shim_rest%%:*}
        __shim_rest=${__shim_rest#*:}
    done
    export PATH="$__shim_new"
}
__shim_path
[ -n "${BASH_VERSION-}${ZSH_VERSION-}" ] || return 0

# An alias for a program's full path never looks at PATH, so a wrapper goes in front of it.
__shim_aliases() {
    local name value
    for name in @CLIENTS@; do
        if [ -n "${ZSH_VERSION-}" ]; then
            eval 'value=${aliases[$name]-}'
        elif alias "$name" >/dev/null 2>&1; then
            eval "value=$(alias "$name" | sed '1s/^[^=]*=//')"
        else
            continue
        fi
        case ${value#[\"\']} in
            /* | '~'/* | '$HOME'* | '${HOME}'*) alias "$name=__shim_wrap $name $value" ;;
        esac
    done
}
__shim_wrap() {
    local wrapper=@WRAPPERS@/"$1"
    shift
    if [ -x "$wrapper" ]; then "$wrapper" "$@"; else "$@"; fi
}
__shim_refresh() {
    local code=$?
    __shim_path
    __shim_aliases
    [ -z "${__shim_functions-}" ] || __shim_drop_functions
    return $code
}
__shim_aliases

# Functions keep the launchers first until the first prompt, which `bash -ic` never shows. They then go,
# since they would hide the program from `which`. A function of your own is left alone.
__shim_drop_functions() {
    local name
    for name in @PROGRAMS@; do
        case $(typeset -f "$name" 2>/dev/null) in *__shim_functions*) unset -f "$name" ;; esac
    done
    __shim_functions=
}
__shim_functions=1
for __shim_name in @PROGRAMS@; do
    typeset -f "$__shim_name" >/dev/null 2>&1 ||
        eval "function $__shim_name { : __shim_functions; PATH="@QUOTED_LAUNCHERS@":\$PATH command $__shim_name \"\$@\"; }"
done

if [ -n "${ZSH_VERSION-}" ]; then
    eval 'typeset -ga precmd_functions; precmd_functions=(${precmd_functions:#__shim_refresh} __shim_refresh)'
else
    case ${PROMPT_COMMAND-} in
        *__shim_refresh*) ;;
        # An exported PROMPT_COMMAND reaches shells that lack the function.
        *) PROMPT_COMMAND='${__shim_ready:+__shim_refresh}'"${PROMPT_COMMAND:+;$PROMPT_COMMAND}" ;;
    esac
    __shim_ready=1
fi
