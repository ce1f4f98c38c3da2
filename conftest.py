import keras
import pytest
import tensorflow as tf

import tf_roi


@pytest.fixture(autouse=True)
def _names_for_docstring_examples(doctest_namespace):
    doctest_namespace.update(keras=keras, tf=tf, tf_roi=tf_roi)
