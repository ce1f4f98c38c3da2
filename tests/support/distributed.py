"""Trains a model with every layer, on one device or under a strategy, and saves its weights."""

import sys

import numpy as np
import tensorflow as tf

# The second image has no boxes, and neither has the replica that gets it.
COUNTS = [3, 0]
STEPS = 4


def strategy_of(kind):
    tf.config.set_visible_devices([], "GPU")
    if kind == "workers":
        return tf.distribute.MultiWorkerMirroredStrategy()
    [processor] = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(
        processor, [tf.config.LogicalDeviceConfiguration()] * 2
    )
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def train_by_hand(strategy):
    import keras

    from tests.support import programs

    maps, boxes = programs.inputs()
    with strategy.scope():
        model = programs.every_layer()
        optimizer = keras.optimizers.SGD(0.002)
        optimizer.build(model.trainable_variables)

    def shard(context):
        image = context.replica_id_in_sync_group
        if context.num_replicas_in_sync == 1:
            return maps[:1], boxes[:1]  # The other image adds nothing to the loss.
        return maps[image : image + 1], boxes[image : image + 1, : COUNTS[image]]

    def step(inputs):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(model(inputs) - 1))
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

    shards = strategy.experimental_distribute_values_from_function(
        lambda context: tf.nest.map_structure(tf.constant, shard(context))
    )
    run = tf.function(lambda: strategy.run(step, (shards,)))
    for _ in range(STEPS):
        run()
    return model.get_weights()


def train_with_fit(strategy):
    from tests.support import programs

    with strategy.scope():
        model = programs.every_layer()
        model.compile("sgd", "mse")
    model.fit(programs.inputs(), np.ones((2, 3, 2, 2, 4), "f"), 2, STEPS, shuffle=False, verbose=0)
    return model.get_weights()


def main():
    kind, path = sys.argv[1:]
    strategy = strategy_of(kind)
    trainers = [train_by_hand] if kind == "workers" else [train_by_hand, train_with_fit]
    found = [
        [train(chosen) for train in trainers] for chosen in (strategy, tf.distribute.get_strategy())
    ]
    np.save(
        path, [np.concatenate([array.ravel() for array in tf.nest.flatten(own)]) for own in found]
    )
