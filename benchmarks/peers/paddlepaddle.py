"""Paddle, which takes channels first only."""

import paddle


def use_cpu(threads: int) -> None:
    paddle.set_device("cpu")
    paddle.base.core.set_num_threads(threads)
