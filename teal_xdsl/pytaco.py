"""PyTACO and MLIR-PyTACO on TEAL: `import teal_xdsl.pytaco as pt` replaces either.

>>> import teal_xdsl.pytaco as pt
>>> A, y = pt.as_tensor([[1, 0], [2, 3]]), pt.tensor([2], pt.dense)
>>> i, j = pt.get_index_vars(2)
>>> y[i] = A[i, j]
>>> y.to_array()
array([1., 5.], dtype=float32)
"""

import sys

from teal_xdsl.frontends.pytaco import (
    contents,
    contractions,
    conversion,
    dtypes,
    expressions,
    files,
    formats,
    functions,
    notation,
    settings,
    tensors,
)
from teal_xdsl.frontends.pytaco.contractions import *  # noqa: F403
from teal_xdsl.frontends.pytaco.conversion import *  # noqa: F403
from teal_xdsl.frontends.pytaco.dtypes import *  # noqa: F403
from teal_xdsl.frontends.pytaco.expressions import *  # noqa: F403
from teal_xdsl.frontends.pytaco.files import *  # noqa: F403
from teal_xdsl.frontends.pytaco.formats import *  # noqa: F403
from teal_xdsl.frontends.pytaco.functions import *  # noqa: F403
from teal_xdsl.frontends.pytaco.notation import *  # noqa: F403
from teal_xdsl.frontends.pytaco.settings import *  # noqa: F403
from teal_xdsl.frontends.pytaco.tensors import *  # noqa: F403

__all__: list[str] = []
__all__ += contractions.__all__
__all__ += conversion.__all__
__all__ += dtypes.__all__
__all__ += expressions.__all__
__all__ += files.__all__
__all__ += formats.__all__
__all__ += functions.__all__
__all__ += notation.__all__
__all__ += settings.__all__
__all__ += tensors.__all__

tensors.FUNCTIONS.update({name: globals()[name] for name in __all__})

# Pickles from version 0.1 name classes in these modules.
sys.modules |= {
    f"{__name__}.{each.__name__.rpartition('.')[2]}": each for each in (contents, formats, tensors)
}
