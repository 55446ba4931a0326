"""Scanned slides: as bags of patches, and as the tissue under features that were extracted elsewhere."""
