"""Data-parallel training gives the weights of training on one device."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import processes, programs

pytestmark = pytest.mark.only_for()


def assert_trains_alike(kind, path, **environment):
    processes.run_python(
        "from tests.support import distributed; distributed.main()", kind, path, **environment
    )
    distributed, single = np.load(path)
    start = programs.every_layer().get_weights()
    # The first convolution learns through our layers, or not at all.
    [(kernel, at)] = [
        (x, sum(y.size for y in start[:i])) for i, x in enumerate(start) if x.shape == (1, 1, 4, 4)
    ]
    assert np.abs(single[at : at + kernel.size] - kernel.ravel()).max() > 0.01
    np.testing.assert_allclose(distributed, single, atol=1e-5)


def test_mirrored_strategy(tmp_path):
    assert_trains_alike("mirrored", tmp_path / "weights.npy")


def test_two_worker_processes(tmp_path):
    with (
        socket.create_server(("localhost", 0)) as one,
        socket.create_server(("localhost", 0)) as two,
    ):
        cluster = {"worker": [f"localhost:{free.getsockname()[1]}" for free in (one, two)]}

    def work(index):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        assert_trains_alike(
            "workers", tmp_path / f"{index}.npy", TF_CONFIG=config, no_proxy="localhost"
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
