"""Label files and data sets."""
