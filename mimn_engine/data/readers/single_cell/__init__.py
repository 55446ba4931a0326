"""Single-cell data in AnnData's .h5ad files, where a sample is a bag of cells."""
