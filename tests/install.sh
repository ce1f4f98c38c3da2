#!/usr/bin/env bash
# Installs the last commit in the two ways that users do, and runs it outside the checkout.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

check() {
  venv/bin/python -c '
import tensorflow as tf, tf_roi
assert "site-packages" in tf_roi.library_path()
ramp = tf.reshape(tf.range(16.0), [1, 4, 4, 1])
assert tf_roi.roi_align(ramp, [[1, 1, 3, 3]], 1, box_format="xyxy").numpy().item() == 7.5
assert tf_roi.build_info()["xla"]
print("works:", tf_roi.build_info())'
}

"${PYTHON:-python3}" -m venv venv
venv/bin/pip install --quiet "git+file://$repository"
check

venv/bin/pip uninstall --quiet --yes tf_roi
venv/bin/pip install --quiet build
git clone --quiet "$repository" source
venv/bin/python -m build --outdir dist source # The sdist, and then a wheel from it.
venv/bin/pip install --quiet dist/*.whl
check
ls -l dist
