"""Fetches build tools from conda-forge into the user's cache."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tf_roi"


def fetch(*specs: str) -> Path:
    """Returns a prefix that holds the packages, such as "bazel=7.7.1". Installs them only once."""
    prefix = cache_folder() / "tools" / specs[0].replace("=", "-")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    finished = prefix / ".finished"
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"Fetching {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(specs, prefix))
            finished.touch()
    return prefix


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler  # A machine that has its own tools does not need it.

    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    print(fetch(*sys.argv[1:]))
