"""report.html: one file that opens offline. A sweep also gets its trials.csv."""

from pathlib import Path
from statistics import fmean

from jinja2 import Environment, PackageLoader

from augsearch.errors import InputError
from augsearch.files import write_text
from augsearch.report import run
from augsearch.report.sweep import Sweep
from augsearch.storage.folder import RunFolder


def write_report(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Give a run's folder, or a sweep's.")
    environment = Environment(loader=PackageLoader("augsearch.report"), autoescape=True, trim_blocks=True)
    environment.filters |= {"mean": fmean}
    folder = RunFolder(path)
    if folder.started:
        name, contents = "run", run.contents(folder)
    else:
        sweep = Sweep(path)
        write_text(folder / "trials.csv", sweep.trials_table())
        name, contents = "sweep", sweep.contents()
    write_text(folder / "report.html", environment.get_template(f"{name}.html").render(contents))
    return folder / "report.html"
