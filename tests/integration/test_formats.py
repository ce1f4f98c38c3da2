"""Files that a release wrote keep opening.

`python -m tests.integration.test_formats FOLDER` writes a new set. Add a folder beside the others
when a layer or an op gains something. Never change an old one. A folder with a commit in its name
was written between releases.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2

from tests.support import helpers, programs
from tf_roi._library import OP_NAMES

FOLDERS = sorted((Path(__file__).parents[1] / "formats").glob("*/"))
each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def definition_of(name):
    return tf.Graph().op_def_for_type(name)


def stored_ops(folder):
    return text_format.Parse((folder / "ops.pbtxt").read_text(), op_def_pb2.OpList()).op


@each_release
def test_op_definitions_are_compatible(folder):
    for old in stored_ops(folder):
        new = definition_of(old.name)
        assert (new.input_arg, new.output_arg) == (old.input_arg, old.output_arg), old.name
        assert all(attribute in new.attr for attribute in old.attr), old.name
        assert all(x in old.attr or x.HasField("default_value") for x in new.attr), old.name


def test_every_op_is_stored():
    assert {op.name for folder in FOLDERS for op in stored_ops(folder)} == set(OP_NAMES)


@pytest.mark.parametrize(
    "folder",
    # The ops of a folder from between releases are also in the next release's.
    [helpers.slow_if("-" in x.name, x, id=x.name) for x in FOLDERS],
)
def test_files_give_their_stored_result(folder):
    *inputs, expected = np.load(folder / "results.npz").values()
    exported, model = (
        tf.saved_model.load(folder / "saved_model"),
        keras.saving.load_model(folder / "model.keras"),
    )
    old, new = (
        programs.with_gradient(lambda *x, run=run: run(list(x)))(*map(tf.constant, inputs))
        for run in (exported.serve, model)
    )
    programs.assert_all_close([old[0], new[0]], [expected] * 2)
    # The gradient functions meet the ops as they were saved.
    programs.assert_all_close(old[1], new[1], 1e-4)


def write(folder):
    folder.mkdir(parents=True)
    ops = op_def_pb2.OpList(op=map(definition_of, OP_NAMES))
    (folder / "ops.pbtxt").write_text(text_format.MessageToString(ops))
    model, inputs = programs.every_layer(), programs.inputs()
    model.save(folder / "model.keras")
    model.export(folder / "saved_model", verbose=False)
    np.savez(folder / "results.npz", *inputs, model(inputs))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
