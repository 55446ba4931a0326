"""What every feature builds on: widgets, forms, the theme, plots and the job runner."""
