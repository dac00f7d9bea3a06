"""Environment variables as the user set them."""

import os
import sys


def users_variable(name: str) -> str:
    """Its value before a local Dask cluster wrote the settings for its workers into this process."""
    if name not in _written_by_dask():
        return os.environ.get(name, "")
    if _environment_before_dask is not None:
        return _environment_before_dask.get(name, "")
    with open("/proc/self/environ", "rb") as file:
        entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    return next((value for key, _, value in entries if key == name), "")


def _written_by_dask() -> set[str]:
    """Dask writes them all at once. While any has another value, they are taken to be the user's."""
    if "distributed.nanny" not in sys.modules:
        return set()
    settings: dict[str, object] = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ")
    written = {name: str(value) for name, value in settings.items() if value is not None}
    return set(written) if written.items() <= os.environ.items() else set()


_environment_before_dask = None if _written_by_dask() else dict(os.environ)
