"""The command. It loads only what the sub-command needs."""

import argparse
import gc
import sys
from pathlib import Path

from augsearch import interrupts
from augsearch.cli.exits import exit_statuses
from augsearch.errors import unknown

_TARGETS = ("torchvision", "albumentations", "kornia")
_HYDRA_COMMANDS = {
    "search": "search a policy: augsearch search data=folder data.path=photos",
    "evaluate": "train with a policy file or a recipe: augsearch evaluate policy=randaugment",
}


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        "augsearch",
        description="Search an augmentation policy for your images, and test it against the stock recipes.",
        epilog="`augsearch search --help` lists every setting.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in _HYDRA_COMMANDS.items():
        commands.add_parser(name, help=purpose)
    resume = commands.add_parser("resume", help="continue a run, or extend it with search.trials=N")
    resume.add_argument("run_dir", type=Path)
    resume.add_argument("overrides", nargs="*")
    report = commands.add_parser("report", help="write report.html for a run or a sweep")
    report.add_argument("run_dir", type=Path)
    export = commands.add_parser("export", help="write a policy for another library")
    export.add_argument("policy_file", type=Path)
    export.add_argument("--to", required=True, choices=_TARGETS)
    export.add_argument("-o", "--output", required=True, type=Path)
    export.add_argument(
        "--size", nargs=2, type=int, metavar=("HEIGHT", "WIDTH"), help="of your images, for albumentations"
    )
    export.add_argument("--mask-fill", type=int, default=0, help="what masks get beyond the border")
    return parser, list(commands.choices)


def _run(arguments: list[str]) -> None:
    parser, names = _parser()
    if arguments and not arguments[0].startswith("-") and arguments[0] not in names:
        raise unknown("command", arguments[0], names)
    if arguments and arguments[0] in _HYDRA_COMMANDS:
        from augsearch.cli import application

        application.run(arguments[0], arguments[1:])
        return
    options = parser.parse_args(arguments)
    if options.command == "resume":
        from augsearch.api import resume

        resume(options.run_dir, overrides=options.overrides)
    elif options.command == "report":
        from augsearch.report.page import write_report

        print(write_report(options.run_dir))
    else:
        from augsearch.export.write import export

        for note in export(options.policy_file, options.to, options.output, options.size, options.mask_fill):
            print(f"Not exact: {note}", file=sys.stderr)
        print(options.output)


def main() -> None:
    interrupts.install()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with exit_statuses():
        _run(sys.argv[1:])
    gc.freeze()  # or leaving would take a second, in which Python looks through all of torch
