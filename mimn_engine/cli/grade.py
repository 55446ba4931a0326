"""`mimn grade`: a folder of students' hand-outs as one table."""

import argparse
from dataclasses import asdict
from pathlib import Path

from mimn_engine.cli.output import check_outputs, notice, print_json, print_table
from mimn_engine.data.writing import write_csv
from mimn_engine.hand_ins import Answer, ClassTable, class_table, pages_in

EPILOG = "Students make their hand-outs in the window, with Lessons > Export Hand-out."


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="Its subfolders are searched too.")
    parser.add_argument(
        "-o", "--out", metavar="FILE", help="Write the table as CSV, with the settings and the reasons."
    )


def run(args: argparse.Namespace) -> int:
    check_outputs([args.out], pages_in(args.folder))
    table = class_table(args.folder)
    for text in table.notices:
        notice(_printable(text))
    if args.out:
        write_csv(args.out, table.columns())
    if args.json:
        hand_outs = [{"file": file} | asdict(each) for file, each in table.submissions.items()]
        print_json({"hand_outs": hand_outs, "notices": table.notices})
    else:
        _print(table)
    return 0


def _print(table: ClassTable) -> None:
    first, *_ = table.submissions.values()
    rows = [["Student", "Met", *(f"Scene {answer.scene}" for answer in first.answers)]]
    for file, each in table.submissions.items():
        n_met = sum(answer.met for answer in each.answers)
        rows.append([_printable(each.student or file), str(n_met), *map(_cell, each.answers)])
    print(_printable(first.lesson), end="\n\n")
    print_table(rows)
    print("\n✓ marks a goal that was met. A number is the score on the sealed bags; – is none handed in.")
    for answer in first.answers:
        print(f"Scene {answer.scene}: {_printable(answer.goal)}")


def _cell(answer: Answer) -> str:
    return "✓ " * answer.met + (f"{answer.hand_in.sealed:.3f}" if answer.hand_in else "    –")


def _printable(text: str) -> str:
    """A student's text must not move the terminal's cursor."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
