"""One reader per format, and the parts they share. `loading.load` is the way in."""
