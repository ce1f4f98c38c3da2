"""Exports a model with a native op, and prints what the Makefile needs to serve it."""

import sys

import keras
import tensorflow as tf

import tf_roi

features, boxes = (
    keras.Input((None, None, 1), name="features"),
    keras.Input((None, 4), name="boxes"),
)
crops = tf_roi.layers.RoIAlign(2, box_format="xyxy")(features, boxes)
keras.Model([features, boxes], crops).export(sys.argv[1], verbose=False)
print(f"TENSORFLOW := {tf.sysconfig.get_lib()}\nTF_ROI := {tf_roi.library_path()}")
