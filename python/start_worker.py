"""What `assay-worker --python INTERPRETER` has that interpreter run."""

import os
import sys

if __name__ == "__main__":
    if tuple(sys.version_info) < (3, 10):
        sys.exit("assay needs Python 3.10 or later; name another interpreter with --python")
    # The package must be of the worker's own release, whatever the environment has installed.
    sys.path.insert(0, os.path.dirname(__file__))
    from assay._worker.server import serve

    sys.exit(serve(library_path=sys.argv[1], arguments=sys.argv[2:]))
