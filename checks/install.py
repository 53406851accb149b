"""Install with cargo and with pip, and use each binary outside the checkout."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

from checks.product import ROOT, CheckError, run_in_scratch


def succeed(*command: str | Path, folder: Path = ROOT) -> str:
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if ended.returncode:
        raise CheckError(f"`{' '.join(map(str, command))}` failed: {ended.stderr[-3000:]}")
    return ended.stdout


def with_cargo(root: Path) -> None:
    # What it depends on is then built only once.
    target = os.environ.get("CARGO_TARGET_DIR", ROOT / "target")
    succeed(
        "cargo",
        "install",
        "--locked",
        "--git",
        ROOT.as_uri(),
        "--root",
        root,
        "--target-dir",
        target,
        folder=root.parent,
    )


def with_pip(root: Path) -> None:
    succeed("make", "dist")
    succeed(sys.executable, "-m", "venv", root)
    (wheel,) = (ROOT / "dist").glob("*.whl")
    succeed(root / "bin" / "pip", "install", "--no-index", wheel)


def problems_of(root: Path) -> list[str]:
    lineage, folder = root / "bin" / "lineage", root / "a new folder"
    folder.mkdir()
    succeed(lineage, "demo", folder=folder)
    trace = succeed(lineage, "-m", "accounts+", "-c", "account_id", folder=folder)
    serve: list[str | Path] = [lineage, "serve", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(iter(server.stdout or [""])).split()[-1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            script = direct.open(f"{url}/assets/app.js").read()
            hits = json.load(direct.open(f"{url}/api/v1/search?q=balance"))["hits"]
        finally:
            server.terminate()
    works = {"trace": "daily_balances" in trace, "explorer": b"canvas" in script, "API": hits}
    return [f"with {root.name}, the {part} does not work" for part, it in works.items() if not it]


def problems(folder: Path) -> list[str]:
    with_pip(folder / "pip")
    with_cargo(folder / "cargo")
    return problems_of(folder / "pip") + problems_of(folder / "cargo")


if __name__ == "__main__":
    sys.exit(run_in_scratch("install", problems, "both run the demo, a trace and the explorer"))
