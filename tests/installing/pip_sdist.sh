snapshot "$here/tutti.git"
git clone --quiet tutti.git clone
sdist=$(cd clone && PYTHONPATH=packaging/python python3 -c 'import tutti_backend as it; print(it.build_sdist(".."))')
rm -rf tutti.git clone
pip_install --config-settings "tutti.prefix=$INSTALLED" "./$sdist"
runs_python
