package wheel
wheel=$(echo dist/tutti_mpi-*-py3-none-manylinux_2_*_"$(uname -m)".whl)

# pip does not compare the files with RECORD, but an index and other installers do.
python3 - "$wheel" <<'END'
import base64, csv, hashlib, sys, zipfile

archive = zipfile.ZipFile(sys.argv[1])
(record,) = [name for name in archive.namelist() if name.endswith(".dist-info/RECORD")]
listed = {name: rest for name, *rest in csv.reader(archive.read(record).decode().splitlines())}
assert listed.keys() == set(archive.namelist()) and listed.pop(record) == ["", ""]
large = []
for name, (digest, size) in listed.items():
    content = archive.read(name)
    assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == hashlib.sha256(content).digest(), name
    assert int(size) == len(content), name
    large += [digest] * (content.startswith(b"\x7fELF") and len(content) > 100_000)
assert len(large) == len(set(large)), "a large binary is there twice"
END

pip_install
find venv -not -type d -not -name '*.pyc' | sort >before
pip_install "$wheel"
rm -r dist
runs_python
compiles_and_runs venv/bin
refuses 'is this wrapper' env TUTTI_CC=venv/bin/mpicc venv/bin/mpicc a.c
grep '^License-Expression: MIT OR Apache-2.0$' venv/lib/python*/site-packages/tutti_mpi-*.dist-info/METADATA
grep '^  libc v' venv/lib/python*/site-packages/tutti_mpi-*.dist-info/licenses/THIRD-PARTY-NOTICES

venv/bin/pip uninstall --yes tutti-mpi
find venv -not -type d -not -name '*.pyc' | sort | diff before -
