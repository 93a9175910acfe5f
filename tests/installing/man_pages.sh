# man finds the pages from PATH.
export PATH=$INSTALLED/bin:$PATH MANWIDTH=200 LC_ALL=C
unset MANPATH

for command in "$INSTALLED"/bin/*; do
    ls "$INSTALLED/share/man/man1/${command##*/}.1"
done
[[ -z $(groff -man -ww -z "$INSTALLED"/share/man/man1/* 2>&1) ]]

# has_every_flag PAGE COMMAND..: the page has each flag that the command's help lists.
has_every_flag() {
    local page flags flag
    page=$(man "$1" | tr -s ', \n' ' ')
    flags=$("${@:2}" --help | grep -oE -- '^ +(-[^ ,]+, )*-[^ ,]+' | tr -d ,)
    for flag in $flags; do
        [[ $page == *" $flag "* ]]
    done
}
set +x
has_every_flag mpiexec mpiexec
has_every_flag smpirun smpirun
has_every_flag tutti-tune tutti tune
has_every_flag tutti-sim-calibrate tutti sim calibrate
set -x
prints 'TUTTI_FC' man mpifort
prints 'tutti-inspect\(1\)' man tutti
