"""TENLab's public names. It lives in `frontends/tenlab`."""

from teal_xdsl.frontends.tenlab import run

__all__ = ["run"]
