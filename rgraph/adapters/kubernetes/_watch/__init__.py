"""Lists and watches a live cluster. Its objects are read in `_objects/`."""
