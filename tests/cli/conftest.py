import gc
import json
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from cutwise import jit
from cutwise.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def columns(self):
        return {item["name"]: item for item in self.json["columns"]}


@pytest.fixture
def cutwise(tmp_path, monkeypatch, capsys):
    """Run a command line in a directory with the example tables, and check its status."""
    for table in EXAMPLES.glob("*.csv"):
        shutil.copy(table, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jit, "_is_single_job", False)  # a command sets it for the process
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run_cli(line, status=0):
        monkeypatch.setattr(sys, "argv", ["cutwise", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        out, err = capsys.readouterr()
        err = "".join(item for item in err.splitlines(True) if "compiling" not in item)
        assert exit_info.value.code == status, err
        assert "Internal error" not in err
        return CommandResult(exit_info.value.code, out, err)

    thresholds = gc.get_threshold()
    yield run_cli
    gc.set_threshold(*thresholds)


@pytest.fixture
def fitted_cli(cutwise):
    """The `cutwise` fixture, with bins for loans.csv saved as bins.json."""
    cutwise("fit loans.csv -t default -m entropy -b 4 --exclude loan_id,month -o bins.json")
    return cutwise
