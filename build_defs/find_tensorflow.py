"""Which TensorFlow the library is built for: the user's own, wherever that can be seen."""

import dataclasses
import json
import os
import re
import subprocess
import sys

DEFAULT = "tensorflow==2.22"
OLDEST = (2, 20)
_NAMES = ["tensorflow", "tensorflow-cpu", "tf-nightly", "tf-nightly-cpu"]
# Without importing it, which would take seconds.
_QUERY = """
import json, sys
from importlib import metadata
found = [(name, one) for name in sys.argv[1:] for one in metadata.distributions(name=name)]
print(json.dumps([[name, one.version, str(one.locate_file(""))] for name, one in found]))
"""


@dataclasses.dataclass(frozen=True)
class TensorFlow:
    name: str  # Of its distribution.
    version: str
    site_packages: str = ""  # Empty while it is not installed.

    @property
    def minor(self) -> tuple[int, ...]:
        return tuple(int(number) for number in self.version.split(".")[:2])

    @property
    def requirement(self) -> str:
        """TensorFlow's C++ ABI changes with each minor version."""
        return "{}=={}.{}.*".format(self.name, *self.minor)


def _parse(text: str) -> TensorFlow:
    match = re.fullmatch(r"(?:([\w-]+)==)?(\d+\.\d+)(\.[\d*]+)?", text)
    if not match or match[1] not in (None, *_NAMES):
        raise SystemExit(
            f"TF_ROI_TENSORFLOW is {text!r}, but must be like 2.21 or tensorflow-cpu==2.21."
        )
    return TensorFlow(match[1] or _NAMES[0], match[2])


def _visible() -> list[TensorFlow]:
    """Those of this process, and then those that pip's build isolation hides from it."""
    # pip builds with the user's own Python, and hides their packages with these two variables.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE")
    unhidden = {name: value for name, value in os.environ.items() if name not in hiding}
    command = [sys.executable, "-c", _QUERY, *_NAMES]
    answers = (subprocess.check_output(command, env=env) for env in (os.environ, unhidden))
    return [TensorFlow(*one) for answer in answers for one in json.loads(answer.splitlines()[-1])]


def wanted() -> TensorFlow:
    """$TF_ROI_TENSORFLOW, else the user's, else the default. It may not be installed yet."""
    asked = os.environ.get("TF_ROI_TENSORFLOW")
    stated = _parse(asked or DEFAULT)
    fitting = (one for one in _visible() if not asked or one.requirement == stated.requirement)
    chosen = next(fitting, stated)
    if chosen.minor < OLDEST:
        raise SystemExit(
            f"tf_roi needs TensorFlow {OLDEST[0]}.{OLDEST[1]} or later, and not {chosen.version}. "
            "Upgrade it first."
        )
    if not (asked or chosen.site_packages):
        print(
            f"The build sees no TensorFlow, so it assumes {chosen.requirement}. For another, set "
            "TF_ROI_TENSORFLOW, to a value such as 2.21 or tensorflow-cpu==2.21.",
            file=sys.stderr,
        )
    return chosen


def installed() -> TensorFlow:
    chosen = wanted()
    if not chosen.site_packages:
        raise SystemExit(f"tf_roi is built against TensorFlow. Install {chosen.requirement} first.")
    return chosen
