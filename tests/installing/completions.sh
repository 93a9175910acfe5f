share=$INSTALLED/share

# Each takes a command line, and prints the ways to finish its last word.
in_bash() (
    read -ra COMP_WORDS <<<"$1"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    set +ex
    . "$share/bash-completion/completions/${COMP_WORDS[0]}"
    "$(complete -p "${COMP_WORDS[0]}" | sed 's/.*-F \([^ ]*\).*/\1/')"
    printf '%s\n' "${COMPREPLY[@]}"
)

in_fish() {
    HOME=$here fish --no-config -c 'source $argv[1]; complete -C $argv[2]' \
        "$share/fish/vendor_completions.d/${1%% *}.fish" "$1" | cut -f1
}

# zsh completes only at a terminal. There a tab finishes the line, which is then printed instead of run.
in_zsh() {
    cat >.zshrc <<'END'
fpath=($SHARE/zsh/site-functions $fpath)
autoload -U compinit && compinit -u
finish() { print -r -- ${${(z)BUFFER}[-1]} >finished; exit }
zle -N finish && bindkey '^T' finish
PS1=ready
END
    rm -f finished
    SHARE=$share ZDOTDIR=$here TERM=xterm zsh -fc '
        zmodload zsh/zpty
        zpty shell zsh -d -i
        zpty -r shell seen "*ready*"
        zpty -w -n shell "$1"$'\''\t\x14'\''
        zpty -r shell >/dev/null' zsh "$1" || true
    cat finished
}

export PATH=$INSTALLED/bin:$PATH
for shell in in_bash in_fish in_zsh; do
    [[ $($shell 'mpiexec -n 4 --report-b') == --report-bindings ]]
    [[ $($shell 'mpirun -launcher sl') == slurm ]]
    [[ $($shell 'tutti insp') == inspect ]]
    [[ $($shell 'tutti tune --qu') == --quick ]]
    [[ $($shell 'tutti sim -platf') == -platform ]]
    [[ $($shell 'tutti sim calibrate --forc') == --force ]]
done
