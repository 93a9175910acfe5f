# Cargo takes the workspace's build for that of its own copy without looking at the sources, so it must be current.
(cd "$CHECKOUT" && cargo build --package tutti-cli --target-dir "$BUILDS")
# It keeps a copy for each URL, so this one is always the same.
repository=$BUILDS/tmp/tutti.git
snapshot "$repository"
cargo install --git "file://$repository" --locked --debug --root home --target-dir "$BUILDS"
rm -rf "$repository"
[[ $(ls home) == bin && $(ls home/bin) == tutti ]]

# With the features of the whole workspace, so that `cargo test` has built it already.
(cd "$CHECKOUT" && cargo build --workspace --example heat --target-dir "$BUILDS")
cp "$BUILDS/debug/examples/heat" program
[[ $(ldd program) != *libmpi* ]]
prints '^4 ranks agree' home/bin/tutti run -n 4 ./program

refuses 'has no libmpi_abi.so.*wheel' home/bin/tutti cc "$CHECKOUT/examples/heat.c"
