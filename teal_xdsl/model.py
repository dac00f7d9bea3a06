"""Pickles from version 0.1 name classes in the modules `teal_xdsl.model.dtypes` and `.formats`."""

import sys

from teal_xdsl.core import dtypes, formats

sys.modules |= {f"{__name__}.dtypes": dtypes, f"{__name__}.formats": formats}
