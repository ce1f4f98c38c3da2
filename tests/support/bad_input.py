"""Runs every record's probes in a process whose memory is capped, and prints what happened."""

import json
import resource
import sys

import tensorflow as tf

from harness.memory import memory_bytes
from tests import records

HEADROOM = 1 << 30


def probes():
    return [probe for record in records.ALL + records.ON_HOST for probe in record.probes()]


def main():
    """An argument limits how many probes go over the cap, since oneDNN waits 10 s for each."""
    chosen = probes()
    if sys.argv[1:]:
        left_out = [probe for probe in chosen if probe.kind == "over_the_cap"][int(sys.argv[1]) :]
        chosen = [probe for probe in chosen if probe not in left_out]
    tf.zeros([2]) + 1  # Starts TensorFlow's threads, whose stacks count too.
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes("VmSize") + HEADROOM,) * 2)
    faults = {probe.kind: [] for probe in chosen}
    for probe in chosen:
        if fault := probe.run():
            faults[probe.kind].append(f"{probe.label}: {fault}")
    print(json.dumps(faults))
