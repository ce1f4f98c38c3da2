"""Scoring a model between the epochs of `fit`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import keras
import tensorflow as tf

from tf_roi.core import checks


class Evaluate(keras.callbacks.Callback):
    """Scores the model's predictions on `data`, and adds the results to each epoch's logs.

    Only the predictions run in the model's graph. So it works with `jit_compile=True`, and with
    KerasHub's detectors. The results get `val_` in front. To watch one, put this callback before
    `ModelCheckpoint` or `EarlyStopping`, and give that `monitor="val_AP", mode="max"`.

    Args:
        data: Batches of `(images, truth)`, such as a `tf.data.Dataset`, a `PyDataset` or a list.
            It is read to its end each time.
        metric: A `MeanAveragePrecision`, which the model's `predict` must suit. Or a dict of
            them, whose keys go into the names: `{"mask": ...}` gives `val_mask_AP`.
        every: The epochs from one scoring to the next.

    Example:

    >>> boxes = keras.Input((1, 4))
    >>> found = {"boxes": boxes, "scores": boxes[..., 2], "labels": boxes[..., 0]}
    >>> batch = tf.constant([[[0.0, 0, 4, 4]]]), {"boxes": [[[0, 0, 4, 4]]], "labels": [[0]]}
    >>> metric = tf_roi.metrics.MeanAveragePrecision(box_format="xyxy")
    >>> callback, logs = tf_roi.callbacks.Evaluate([batch], metric), {}
    >>> callback.set_model(keras.Model(boxes, found))
    >>> callback.on_epoch_end(0, logs)
    >>> logs["val_AP"]
    1.0
    """

    def __init__(
        self,
        data: Iterable[Any],
        metric: keras.metrics.Metric | Mapping[str, keras.metrics.Metric],
        every: int = 1,
    ) -> None:
        super().__init__()
        _check_data(data)
        self.data, self.metric = data, metric
        self.every = checks.check_int("every", every, 1, 2**31 - 1)
        self._predict: Any = None

    def set_model(self, model: keras.Model) -> None:
        if model is not self._model:
            self._predict = None
        super().set_model(model)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if (epoch + 1) % self.every or logs is None:
            return
        metrics = self._metrics_by_prefix()
        for metric in metrics.values():
            metric.reset_state()
        for truth, found in self._predictions():
            for metric in metrics.values():
                metric.update_state(truth, found)
        for prefix, metric in metrics.items():
            logs.update({prefix + name: float(value) for name, value in metric.result().items()})

    def _metrics_by_prefix(self) -> dict[str, keras.metrics.Metric]:
        if isinstance(self.metric, Mapping):
            return {f"val_{key}_": metric for key, metric in self.metric.items()}
        return {"val_": self.metric}

    def _predictions(self) -> Iterator[tuple[Any, Any]]:
        model = self.model
        if self._predict is None:
            # Not predict_on_batch, which under a strategy gives every replica the whole batch.
            self._predict = model.predict_step
            if not model.run_eagerly:
                settings = {"jit_compile": model.jit_compile, "reduce_retracing": True}
                self._predict = tf.function(model.predict_step, **settings)
        batch = None
        for batch in self.data:
            if not isinstance(batch, (tuple, list)) or len(batch) not in (2, 3):
                raise ValueError("each batch of Evaluate's data must be (images, truth)")
            images, truth = batch[:2]
            if hasattr(model, "preprocess_samples"):
                # KerasHub's. It moves the boxes too, and Keras's layers write those into the dict.
                images, truth = model.preprocess_samples(images, dict(truth))
            # A step would take a list of inputs for (x, y).
            yield truth, self._predict((images,) if isinstance(images, (tuple, list)) else images)
        if batch is None:
            raise ValueError("Evaluate's data has no batches")


def _check_data(data: Any) -> None:
    """Now, and not after the first epoch."""
    if isinstance(data, tuple) and len(data) > 1 and isinstance(data[1], Mapping):
        raise ValueError(
            "data is one pair of images and truth, but must be batches. Pass "
            "tf.data.Dataset.from_tensor_slices(data).batch(8), or [data] for a single batch"
        )
    if isinstance(data, Iterator):
        raise ValueError("data is an iterator, which only one epoch could read. Pass a dataset")
    is_endless = (
        isinstance(data, tf.data.Dataset) and data.cardinality() == tf.data.INFINITE_CARDINALITY
    ) or (isinstance(data, keras.utils.PyDataset) and data.num_batches is None)
    if is_endless:
        raise ValueError("data never ends, but is read to its end. Take some of its batches")
