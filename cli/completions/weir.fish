# Completes weir's verbs and flags from its own help, beside file names.

function __weir_choices
    set -l words (commandline -opc)
    set -l verbs $words[2]
    contains -- "$verbs" checkpoint transactions; and set -a verbs $words[3]
    set -l help ($words[1] $verbs --help 2>/dev/null)
    if string match -q -- '-*' (commandline -ct)
        printf '%s\n' $help | grep -oE '^ +(-[a-zA-Z],? *)?(--[a-zA-Z-]+)?' | grep -oE -- '-[a-zA-Z-]+'
    else
        printf '%s\n' $help | sed -n '/^SUBCOMMANDS:/,/^$/s/^  \([a-z]\+\).*/\1/p'
    end
end

complete -c weir -a '(__weir_choices)'
