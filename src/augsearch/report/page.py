"""report.html: one file that opens offline."""

from pathlib import Path
from statistics import fmean

from jinja2 import Environment, PackageLoader

from augsearch.errors import InputError
from augsearch.files import write_text
from augsearch.report import console, run, sweep
from augsearch.storage.folder import RunFolder


def write_report(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Give a run's folder, or a sweep's.")
    environment = Environment(loader=PackageLoader("augsearch.report"), autoescape=True, trim_blocks=True)
    environment.filters |= {"points": console.points, "mean": fmean, "percent": "{:.2%}".format, "repr": repr}
    folder = RunFolder(path)
    name, contents = ("run", run.contents(folder)) if folder.started else ("sweep", sweep.contents(path))
    write_text(folder / "report.html", environment.get_template(f"{name}.html").render(contents))
    return folder / "report.html"
