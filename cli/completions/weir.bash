# shellcheck shell=bash
# Completes weir's verbs and flags from its own help, and otherwise file names.

_weir() {
  local word=${COMP_WORDS[COMP_CWORD]} verbs=() help choices
  if ((COMP_CWORD > 1)); then verbs=("${COMP_WORDS[1]}"); fi
  if ((COMP_CWORD > 2)) && [[ ${verbs[0]} == checkpoint || ${verbs[0]} == transactions ]]; then
    verbs+=("${COMP_WORDS[2]}")
  fi
  help=$("$1" "${verbs[@]}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    choices=$(grep -oE '^ +(-[a-zA-Z],? *)?(--[a-zA-Z-]+)?' <<<"$help" | tr , ' ')
  else
    choices=$(sed -n '/^SUBCOMMANDS:/,/^$/s/^  \([a-z]\+\).*/\1/p' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _weir weir
