"""The system that TEAL needs, and the environment as the user set it."""

import os
import sys
from threading import RLock

from teal_xdsl.errors import TealError

_SYSTEM_NAMES = {"darwin": "macOS", "win32": "Windows", "linux": "32-bit Linux"}


def require_supported_system() -> None:
    """Importing works anywhere, so whatever first needs the system asks here."""
    if sys.platform != "linux" or sys.maxsize < 2**32:
        raise TealError(
            f"TEAL runs only on 64-bit Linux, and this is {_SYSTEM_NAMES.get(sys.platform, sys.platform)}; "
            "use a Linux container, or WSL on Windows"
        )


def fork_safe_lock() -> RLock:
    """A `fork` waits for it, so no child inherits it held. It takes the lock that was made last first."""
    lock = RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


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
