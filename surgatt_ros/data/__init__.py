"""Files and pixels: videos, frame folders, bags, labels, tables and model folders."""
