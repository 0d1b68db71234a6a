"""When learners can watch each other, who pays for exploration and who rides free?"""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so that --help answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
