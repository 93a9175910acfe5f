package deb
prints '^libc6 \(>= 2\.[0-9]+\), libgcc-s1$' dpkg-deb --field dist/tutti-mpi_*.deb Depends
[[ -z $(dpkg-deb --field dist/*.deb Conflicts Breaks Replaces Provides) ]]
# Without scripts and triggers, it can change neither the alternatives nor the loader's cache.
dpkg-deb --control dist/*.deb control
[[ $(ls control) == control ]]

dpkg-deb --extract dist/*.deb root
rm -r dist
# Outside its own folder, no path can be another MPI's, and there is no library, header or setting.
outside=$(cd root && find . -path ./usr/lib/tutti -prune -o -not -type d -print)
[[ -z $(grep -Ev '^\./usr/(bin|share)/.*tutti' <<<"$outside") ]]
[[ -z $(find root -xtype l) ]]

compiles_and_runs root/usr/bin .tutti
prints 'on 4 ranks.*correct' root/usr/bin/tutti run -n 4 ./heat 32 10
prints '^\.TH MPIEXEC 1' zcat root/usr/share/man/man1/mpiexec.tutti.1.gz
grep 'The Tutti contributors' root/usr/share/doc/tutti-mpi/copyright
