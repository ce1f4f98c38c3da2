"""The functions inside TensorFlow's other ways of running code."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from tests.support import processes, programs
from tests.support.programs import assert_all_close, every_function, with_gradient

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.only_for()]
MAPS, BOXES = map(tf.constant, programs.inputs(images=6))


def one_image(maps, boxes):
    return every_function(maps[None], boxes[None])[0]


def test_parallel_dataset_map():
    data = (
        tf.data.Dataset.from_tensor_slices((MAPS, BOXES))
        .repeat(20)
        .map(one_image, num_parallel_calls=4)
    )
    assert_all_close(tf.stack(list(data)), tf.tile(every_function(MAPS, BOXES), [20, 1, 1, 1, 1]))


def in_while_loop(maps, boxes):
    _, crops = tf.while_loop(
        lambda i, _: i < 6,
        lambda i, crops: (i + 1, crops.write(i, one_image(maps[i], boxes[i]))),
        (0, tf.TensorArray(tf.float32, 6)),
        maximum_iterations=6,
    )
    return crops.stack()


def vectorized(maps, boxes):
    return tf.vectorized_map(lambda pair: one_image(*pair), (maps, boxes))


def recomputed(maps, boxes):
    return tf.recompute_grad(lambda maps: every_function(maps, boxes))(maps)


@pytest.mark.parametrize("function", [in_while_loop, vectorized, recomputed])
@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_values_and_gradients(function, mode):
    run = with_gradient(function)
    run = run if mode == "eager" else tf.function(run, jit_compile=mode == "xla", autograph=False)
    assert_all_close(run(MAPS, BOXES), with_gradient(every_function)(MAPS, BOXES))


@pytest.mark.parametrize("mode", ["eager", "graph", "xla"])
def test_many_python_threads(mode):
    run = with_gradient(every_function)
    run = run if mode == "eager" else tf.function(run, jit_compile=mode == "xla", autograph=False)
    jobs = [tuple(map(tf.constant, programs.inputs(2, 400, (60, 70), seed))) for seed in range(8)]
    expected = [run(*job) for job in jobs]
    with ThreadPoolExecutor(8) as pool:
        assert_all_close(list(pool.map(lambda job: run(*job), jobs * 5)), expected * 5, 1e-4)


def test_legacy_keras():
    code = """
        import numpy as np, tf_keras
        from tests.support import programs
        tf_keras.utils.set_random_seed(0)
        maps, boxes = tf_keras.Input((None, None, 4)), tf_keras.Input((None, 4))
        crop = tf_keras.layers.Lambda(lambda pair: programs.every_function(*pair))
        model = tf_keras.Model([maps, boxes], crop([tf_keras.layers.Conv2D(4, 1)(maps), boxes]))
        model.compile(tf_keras.optimizers.Adam(0.05), "mse")
        data = programs.inputs(), np.ones((2, 3, 2, 2, 4))
        losses = model.fit(*data, epochs=30, verbose=0).history["loss"]
        print(losses[-1] / losses[0])
    """
    assert np.float32(processes.run_python(code, fresh=True, TF_USE_LEGACY_KERAS="1")) < 0.5
