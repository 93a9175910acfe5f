refuses 'no kind "rpm"; --only takes wheel, tarball, deb' xtask dist --only rpm
refuses 'has no bin/tutti' xtask dist --from "$here" --out "$here/dist"
PYTHON=absent refuses 'cannot build the wheel: cannot run "absent"' package wheel

# build SETTINGS: calls the backend as pip would, with only tools/ in PATH.
python=$(python3 -c 'import sys; print(sys.executable)')
build() {
    env -i HOME="$here" PATH="$here/tools" PYTHONPATH="$CHECKOUT/packaging/python" \
        "$python" -B -c "import tutti_backend; tutti_backend.build_wheel('.', $1)"
}
refuses 'no setting tutti.profile=fast' build '{"tutti.profile": "fast"}'
refuses 'needs Rust 1\.[0-9]+ or later, and cargo is not in PATH' build '{"another.setting": "1"}'
mkdir tools
ln -s "$(command -v cargo)" tools
refuses 'needs a C compiler, and cc is not in PATH' build None
