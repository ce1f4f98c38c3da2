"""Mask R-CNN with a feature pyramid, in Keras 3. Without masks in the data, it is Faster R-CNN.

Boxes are yxyx, and label 0 is background.
"""
