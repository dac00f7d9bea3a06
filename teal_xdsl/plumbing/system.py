"""What TEAL needs of the operating system."""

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
