"""All that the plugin knows of Dask beyond its public interface. Any of it may change in a release, so each
feature is tried on its own, and one that fails costs a warning and nothing else.
"""

import logging

logger = logging.getLogger("distributed.cuflame")
