"""Checks that every layer's tests make on a model."""

import contextlib

import keras
import numpy as np
import tensorflow as tf

from tests.support import processes


@contextlib.contextmanager
def dtype_policy(name):
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy("float32")


def assert_learns(model, batches, **compile_arguments):
    """Fits on (inputs, target) batches, with every dimension but the last unknown."""
    signature = tf.nest.map_structure(
        lambda a: tf.TensorSpec([None] * (a.ndim - 1) + [a.shape[-1]], a.dtype), batches[0]
    )
    data = tf.data.Dataset.from_generator(lambda: iter(batches), output_signature=signature)
    # A sum, so that a batch without boxes has a loss too.
    loss = keras.losses.MeanSquaredError(reduction="sum")
    model.compile(keras.optimizers.Adam(0.03), loss, loss_weights=0.04, **compile_arguments)
    history = model.fit(data.repeat(), epochs=3, steps_per_epoch=24, shuffle=False, verbose=0)
    losses = history.history["loss"]
    assert losses[-1] < losses[0] / 2, losses


def assert_reloads(model, inputs, folder):
    """Both kinds of file give the model's result in a process that only imports the package."""
    model.save(folder / "model.keras")
    model.export(folder / "exported", verbose=False)
    np.savez(folder / "inputs.npz", *inputs)
    code = """
        import sys, keras, numpy as np, tensorflow as tf, tf_roi
        folder = sys.argv[1]
        inputs = list(np.load(f"{folder}/inputs.npz").values())
        inputs = inputs if len(inputs) > 1 else inputs[0]
        from_keras = keras.saving.load_model(f"{folder}/model.keras")(inputs)
        exported = tf.saved_model.load(f"{folder}/exported")
        np.savez(f"{folder}/results.npz", from_keras, exported.serve(inputs))
    """
    processes.run_python(code, folder)
    results = list(np.load(folder / "results.npz").values())
    expected = model(list(inputs) if len(inputs) > 1 else inputs[0])
    assert len(results) == 2
    # A graph may fuse the stock layers around ours, which changes their last bits.
    np.testing.assert_array_equal(results[0], expected)
    np.testing.assert_allclose(results[1], expected, rtol=1e-5, atol=1e-6)
