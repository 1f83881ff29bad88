"""The side of a worker that runs in the interpreter of a plugin."""
