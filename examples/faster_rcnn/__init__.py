"""Faster R-CNN with a feature pyramid, in Keras 3. Boxes are yxyx, and label 0 is background."""
