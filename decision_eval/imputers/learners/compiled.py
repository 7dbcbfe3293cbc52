from ...numerics.compiled import *  # noqa: F403
