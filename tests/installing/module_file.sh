cp -a "$INSTALLED/." 'moved tree'
mkdir -p site/tutti
ln -s "$here/moved tree/share/modulefiles/tutti" site/tutti/1.0

for MODULEPATH in "$here/moved tree/share/modulefiles" "$here/site"; do
    (
        export MODULEPATH
        before=$PATH
        eval "$(modulecmd bash load tutti)"
        [[ $(command -v mpiexec) == "$here/moved tree/bin/mpiexec" && $MPI_HOME == "$here/moved tree" ]]
        prints '^3$' mpiexec -n 4 printenv PMI_RANK
        eval "$(modulecmd bash unload tutti)"
        [[ $PATH == "$before" ]]
    )
done
