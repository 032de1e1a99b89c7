# shellcheck shell=bash
_nodulekit() { mapfile -t COMPREPLY < <(nodulekit complete "${COMP_WORDS[@]:1:COMP_CWORD}"); }
complete -o default -F _nodulekit nodulekit
