(umask 077 && package tarball)
[[ -z $(tar -tvf dist/tutti-*.tar.gz | grep -Ev '^(-rw-r--r--|[-d]rwxr-xr-x|lrwxrwxrwx) 0/0 ') ]]
tar -xf dist/tutti-*.tar.gz
rm -r dist
mv tutti-*-linux-"$(uname -m)" 'a new place'

compiles_and_runs 'a new place/bin'
ls 'a new place'/share/doc/tutti/{LICENSE-APACHE,LICENSE-MIT,README.md,docs/installing.md}
notices='a new place/share/doc/tutti/THIRD-PARTY-NOTICES'
grep '^libc v.*, LICENSE-MIT$' "$notices"
# Only the tests use this one.
[[ -z $(grep proptest "$notices") ]]
