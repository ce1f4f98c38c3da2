"""Every record's cases through the public functions, and that the records miss no op."""

import pkgutil

import pytest
import tensorflow as tf

from tests import records
from tests.support import helpers, programs
from tf_roi import families
from tf_roi._library import OP_NAMES

CASES = records.samples()
each_record = pytest.mark.parametrize("record", records.ALL, ids=lambda record: record.name)


@pytest.mark.vector_loops
@pytest.mark.parametrize("name", CASES)
def test_conformance(name, device):
    helpers.conforms(CASES[name])


@pytest.mark.parametrize("name", records.samples(15))
def test_conformance_with_unknown_ranks(name, device):
    helpers.conforms(CASES[name], helpers.with_unknown_shapes)


def test_every_op_has_one_record_and_every_family_has_some():
    every = records.OF_EVERY_FAMILY + records.OF_EVERY_HOST_FAMILY
    assert records.op_names(every) == sorted(OP_NAMES)
    folders = pkgutil.iter_modules(families.__path__)
    assert {name for record in every for name in record.families} == {x.name for x in folders}


@each_record
def test_program_reaches_the_record_s_ops(record):
    traced = tf.function(programs.derivatives_of, autograph=False)
    graph = traced.get_concrete_function(record.program, *programs.inputs()).graph
    assert {f"TfRoi>{op}" for op in record.ops} <= {op.type for op in graph.get_operations()}


@each_record
def test_record_leaves_no_suite_empty(record):
    for part in (record.cases, record.large_cases, record.backend_checks, record.exports):
        assert next(iter(part()), None) is not None, part
    assert {"good", "shape", "setting"} <= {probe.kind for probe in record.probes()}
