import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.fleet import ROOT

PROGRAM = """
from actorq import App

app = App()

@app.task
def add(a: int, b: int) -> int:
    return a + b
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree, so that what is tested need not be committed."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "actorq", folder / "actorq", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def venv(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv"


def install(venv, requirement):
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile", requirement)


def add_through(venv, fleet):
    (fleet.folder / "sums.py").write_text(PROGRAM)
    environment = fleet.environment | {"PYTHONPATH": str(fleet.folder)}
    actorq = venv / "bin/actorq"
    fleet.await_log(fleet.workspace.spawn("run", [actorq, "run", "sums:app"], env=environment), "The worker is running")
    printed = run(actorq, "enqueue", "add", '{"a": 2, "b": 3}', "--wait", "--json", env=environment, cwd=fleet.folder)
    return json.loads(printed)["result"]


def test_importing_actorq_loads_no_sql_web_or_command_line_library():
    loaded = set(run(sys.executable, "-c", "import actorq, sys; print(*sys.modules)", cwd=ROOT).split())
    heavy = {"sqlalchemy", "alembic", "sqlite3", "psycopg", "starlette", "uvicorn", "jinja2", "cyclopts", "rich"}
    assert "actorq.sdk.app" in loaded
    assert not loaded & {*heavy, "pydantic"}


def test_a_wheel_is_a_client_by_itself_and_runs_jobs_with_its_extra(source, venv, fleet):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    [wheel] = (source / "dist").glob("*.whl")
    migrations = {str(path.relative_to(source)) for path in source.glob("actorq/**/migrations/**/*.py")}
    with zipfile.ZipFile(wheel) as archive:
        assert migrations and {"actorq/py.typed", "pytest_actorq.py", *migrations} <= set(archive.namelist())

    install(venv, wheel)
    outside = {"env": fleet.environment | {"PYTHONPATH": ""}, "cwd": fleet.folder}
    bare = subprocess.run([venv / "bin/actorq", "stat"], capture_output=True, text=True, check=False, **outside)
    assert (bare.returncode, bare.stderr.count("\n")) == (1, 1)
    assert "Install actorq[all]" in bare.stderr
    program = "import actorq; print(actorq.SyncClient().enqueue('add', {'a': 1, 'b': 1}).id)"
    early = run(venv / "bin/python", "-c", program, **outside).strip()

    install(venv, f"{wheel}[all]")
    assert add_through(venv, fleet) == 5
    assert fleet.client.job(early).result(30) == 2


def test_the_readmes_install_from_a_git_url_runs_jobs(source, venv, fleet):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run("git", *identity, *step, cwd=source)
    [requirement] = re.findall(r"^pip install '(.*git\+file:.*?)'", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert "file://localhost/" in requirement  # The pip that comes with Python 3.11 refuses a URL with no host.
    install(venv, requirement.replace("/path/to/actorq", str(source)))
    assert add_through(venv, fleet) == 5
