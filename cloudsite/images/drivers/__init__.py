"""Where image data is kept. Nothing here reads the database."""
