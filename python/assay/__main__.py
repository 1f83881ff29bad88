"""The command `assay`, and `python -m assay`: becomes the program."""

import os
import signal
import sys
from typing import NoReturn

from assay._program import program_path

EXIT_BAD_INPUT = 2


def _command_name(program: str) -> str:
    """What the program's reproducers start with. They must come through here again."""
    script = sys.argv[0]
    if os.path.basename(script) == "__main__.py":
        script = os.path.join(os.path.dirname(sys.executable), "assay")
    if not os.path.isfile(script):
        return program
    for folder in os.get_exec_path():
        found = os.path.join(folder, "assay")
        if os.path.isfile(found):
            return "assay" if os.path.samefile(found, script) else script
    return script


def main() -> NoReturn:
    if not os.environ.get("ASSAY_PYTHON"):
        os.environ["ASSAY_PYTHON"] = sys.executable
    # Python ignores these two, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        program = str(program_path())
        os.execv(program, [_command_name(program), *sys.argv[1:]])
    except OSError as error:
        print(f"assay: cannot start the program: {error}", file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)


if __name__ == "__main__":
    main()
