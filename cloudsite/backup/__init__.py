"""Back a whole cloud up into one folder, and restore it."""
