"""From a few marks on a video to a label for every frame."""
