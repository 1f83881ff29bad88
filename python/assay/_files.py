"""Tells the user's own source files from the others."""

import os
import sysconfig

OTHERS_FOLDERS = (os.path.dirname(__file__) + os.sep, sysconfig.get_path("stdlib") + os.sep)
PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def is_users_file(path: str) -> bool:
    """One that is not Python's, an installed package's or assay's, nor made at run time."""
    is_installed = not PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))
    return not is_installed and not path.startswith((*OTHERS_FOLDERS, "<"))
