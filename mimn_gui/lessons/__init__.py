"""Scenes with captions: shipped, or collected by a teacher."""
