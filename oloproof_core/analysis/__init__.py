"""Pure functions from values to intervals. Nothing here reads the store."""
