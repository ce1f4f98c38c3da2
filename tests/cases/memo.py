"""Shares the references' results among the processes of one run of the tests."""

import functools
import hashlib
import os
import pickle
import tempfile
from pathlib import Path

# A folder that is new for each run, so that a changed reference is never hidden.
VARIABLE = "TF_ROI_REFERENCE_RESULTS"


def shared_property(compute):
    """Like `functools.cached_property`, for a dataclass whose fields determine the value."""

    @functools.wraps(compute)
    def shared(case):
        if VARIABLE not in os.environ:
            return compute(case)
        fields = [getattr(case, name) for name in case.__dataclass_fields__]
        key = hashlib.sha1(pickle.dumps((type(case).__name__, compute.__name__, fields)))
        path = Path(os.environ[VARIABLE]) / key.hexdigest()
        if path.exists():
            return pickle.loads(path.read_bytes())
        value = compute(case)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            pickle.dump(value, file)
        os.replace(file.name, path)  # Whole, or not there at all.
        return value

    return functools.cached_property(shared)
