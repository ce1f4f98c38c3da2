"""What the suites know of each operator. Every module here, but those with an underscore in front,
has a list `RECORDS`. Nothing lists the modules, and they load without TensorFlow.
"""

import importlib
import os
import pkgutil

from tests.records._record import Record

# With it, the suites take only that family's records.
FAMILY = os.environ.get("TF_ROI_FAMILY") or None
_FOUND = [
    record
    for module in pkgutil.iter_modules(__path__)
    if not module.name.startswith("_")
    for record in importlib.import_module(f"{__name__}.{module.name}").RECORDS
]
OF_EVERY_FAMILY = [record for record in _FOUND if isinstance(record, Record)]
OF_EVERY_HOST_FAMILY = [record for record in _FOUND if not isinstance(record, Record)]
ALL, ON_HOST = (
    [record for record in every if not FAMILY or FAMILY in record.families]
    for every in (OF_EVERY_FAMILY, OF_EVERY_HOST_FAMILY)
)


def op_names(chosen):
    return sorted(f"TfRoi>{op}" for record in chosen for op in record.ops)


def barrier_checks(records):
    return [f"{record.name}_{pattern}" for record in records for pattern in record.barrier_checks]


def gather(of_record):
    """Merges a dict from each record, with the record's name before each key."""
    return {f"{r.name}_{key}": value for r in ALL for key, value in of_record(r).items()}


def samples(count=None, edges=lambda record: ()):
    """The first cases of each record, or all of them, and those that `edges` names."""
    return gather(
        lambda record: {
            name: record.cases()[name] for name in [*list(record.cases())[:count], *edges(record)]
        }
    )
