"""Text, tables, parameter files, model folders and result folders."""
