"""Runs the commands of docs/benchmarks.md, and writes what each section prints into OUT.

python benchmarks/figures.py DATA OUT [SECTION ...]

Together they take hours, and need an idle computer. A section that is in OUT is kept, so
take a new OUT for new code.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from surgatt_ros.cli.doctor import describe_computer
from surgatt_ros.data.files.text import write_text

ROOT = Path(__file__).resolve().parents[1]


def sections():
    """The shell script under each heading that has one, by the heading's anchor."""
    _, *parts = re.split(r"^##+ (.*)", (ROOT / "docs/benchmarks.md").read_text(), flags=re.M)
    return {
        heading.lower().replace(" ", "-"): script
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
        if (script := "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)))
    }


def measure(script, data, scratch):
    """Returns what it printed, and whether it succeeded."""
    scratch.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "DATA": str(data.resolve()),
        "CLIP": str(data.resolve() / "clips/VID26_693.mp4"),
        "OUT": str(scratch.resolve()),
    }
    command = ["bash", "-e", "-c", script]
    done = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)
    return done.stdout, done.returncode == 0


def main():
    scripts = sections()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data")
    parser.add_argument("out", type=Path)
    parser.add_argument("sections", nargs="*", help=f"of: {', '.join(scripts)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(scripts):
        parser.error(f"no section is called {', '.join(sorted(unknown))}")
    describe = ["git", "describe", "--always", "--dirty"]
    commit, failed = subprocess.check_output(describe, cwd=ROOT, text=True).strip(), []
    for name in arguments.sections or scripts:
        if not (path := arguments.out / f"{name}.txt").exists():
            printed, is_done = measure(scripts[name], arguments.data, arguments.out / name)
            text = f"Commit {commit}. {describe_computer()}\n\n{scripts[name]}\n{printed}"
            write_text(path if is_done else path.with_suffix(".failed"), text)
            failed += [name] * (not is_done)
            print(text, flush=True)
    sys.exit(f"These failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
