"""What a model's own procedure looks like, so that it can tell another scene."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

_VIEWS_OF_A_SURGERY = 8
_UNFAMILIAR_PERCENT = 2


def typical_views(
    scenes: NDArray[np.float32], videos: Sequence[str]
) -> tuple[NDArray[np.float32], float]:
    """Unit vectors for each surgery's typical frames, and the least cosine that is familiar.

    Nearly every frame comes that close to a view of another surgery, so it takes two surgeries.
    """
    scenes, owners, names = normalize(scenes), np.array(videos), sorted(set(videos))
    views = []
    for name in names:
        own = np.unique(scenes[owners == name], axis=0)
        clusters = KMeans(min(_VIEWS_OF_A_SURGERY, len(own)), n_init=1, random_state=0).fit(own)
        views.append(normalize(clusters.cluster_centers_))
    likeness = np.column_stack([(scenes @ some.T).max(1) for some in views])
    likeness[owners[:, None] == np.array(names)] = -1
    least = np.percentile(likeness.max(1), _UNFAMILIAR_PERCENT)
    return np.concatenate(views), round(float(least), 4)
