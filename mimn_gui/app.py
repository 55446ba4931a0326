"""The `mimn-gui` command."""

import argparse
import gc
import sys

from mimn_gui.system_libraries import missing_libraries_message


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="mimn-gui", description="Explore multiple instance learning.")
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="data, a model, a workspace or a lesson to open"
    )
    parser.add_argument(
        "--menu-entry",
        choices=("install", "remove"),
        help="on Linux, install or remove your menu entry, icon and file types for the app",
    )
    args = parser.parse_args(argv)
    if message := missing_libraries_message():
        print(message, file=sys.stderr)
        return 1
    if args.menu_entry:
        from mimn_gui.menu_entry import change_menu_entry

        return change_menu_entry(args.menu_entry == "install")
    gc.disable()  # the window collects from a timer; until then, collecting only slows the imports
    from mimn_gui.launch import run  # Qt cannot be imported without those libraries

    return run(args.file)
