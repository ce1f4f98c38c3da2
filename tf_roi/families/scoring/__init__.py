"""COCO's average precision: a metric, and a callback that runs it. Both work on the host."""
