snapshot "$here/tutti.git"
pip_install --config-settings "tutti.prefix=$INSTALLED" "git+file://$here/tutti.git"
rm -rf tutti.git
runs_python
