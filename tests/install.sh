#!/usr/bin/env bash
# Installs the last commit in the ways that users do, and runs it outside the checkout.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"

# Takes the environment, and the start of the one TensorFlow that it must hold.
check() {
  [[ $("$1/bin/pip" freeze | grep -E '^tensorflow(.cpu)?==' | xargs) =~ ^$2[0-9.]*$ ]]
  "$1/bin/python" -c '
import tensorflow as tf, tf_roi
assert "site-packages" in tf_roi.library_path()
ramp = tf.reshape(tf.range(16.0), [1, 4, 4, 1])
align = lambda: tf_roi.roi_align(ramp, [[1, 1, 3, 3]], 1, box_format="xyxy")
assert align().numpy().item() == tf.function(align, jit_compile=True)().numpy().item() == 7.5
print("works:", tf_roi.build_info())'
}

# From a git URL, beside a TensorFlow that is not the default.
"${PYTHON:-python3}" -m venv own
own/bin/pip install --quiet --upgrade pip 'tensorflow-cpu==2.21.*'
own/bin/pip install --quiet "git+file://$repository"
check own tensorflow.cpu==2.21

# As a wheel from an sdist, into an environment without TensorFlow.
"${PYTHON:-python3}" -m venv empty
empty/bin/pip install --quiet build
git clone --quiet "$repository" source
empty/bin/python -m build --outdir dist source
empty/bin/pip install --quiet dist/*.whl
check empty tensorflow==2.22
