# Written by `shim enable`, and removed by `shim disable`. fish reads it as it starts.

# Keeps the launchers first on PATH, whatever a later line or a version manager puts there.
function __shim_path --on-variable PATH
    set -l launchers @LAUNCHERS@
    test "$PATH[1]" = $launchers; and return
    set -l folders $launchers
    for folder in $PATH
        test "$folder" = $launchers; or set -a folders $folder
    end
    set -gx PATH $folders
end

# An alias for a program's full path never looks at PATH, so a wrapper goes in front of it.
function __shim_aliases --on-event fish_prompt
    for name in @CLIENTS@
        functions -q $name; or continue
        string match -q 'alias *' -- (functions --details --verbose $name)[5]; or continue
        set -l value (functions $name | string replace -rf '^\s*(["\']?(?:/|~/|\$HOME).*) \$argv;?\s*$' '$1')
        if test (count $value) = 1
            alias $name "__shim_wrap $name $value"
        end
    end
end

function __shim_wrap
    set -l wrapper @WRAPPERS@/$argv[1]
    if test -x $wrapper
        $wrapper $argv[2..-1]
    else
        $argv[2..-1]
    end
end

__shim_path
__shim_aliases
