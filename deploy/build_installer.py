"""Build one file that installs shaftwatch on a gateway with no network.

The wheels come from wherever pip is configured to look.
"""

import argparse
import hashlib
import io
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

DEPLOY = Path(__file__).resolve().parent
CARRIED = ["*.service", "*.timer", "activate.sh", "uninstall.sh", "config.example.yaml"]
PYTHONS = ["3.11", "3.12", "3.13"]
GLIBC_MINORS = range(17, 29)  # up to 2.28, the oldest that onnxruntime supports


def pip(*words: object) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, words)], check=False).returncode:
        sys.exit(f"Error: `pip {words[0]}` failed, as shown above. No installer was written.")


def download(wheel: Path, arch: str, python: str, folder: Path) -> None:
    tags = [f"manylinux2014_{arch}", *(f"manylinux_2_{minor}_{arch}" for minor in GLIBC_MINORS)]
    target = ["--only-binary=:all:", "--implementation=cp", f"--python-version={python}"]
    pip("download", *target, *(f"--platform={tag}" for tag in tags), "--dest", folder, f"{wheel}[mqtt]", "pip")


def requirement(wheel: Path) -> str:
    name, version = wheel.name.split("-")[:2]
    return f"{name}=={version} --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}\n"


def archive(folder: Path) -> bytes:
    """The same files give the same bytes, so the release's name tells whether two installers differ."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            member = tarfile.TarInfo(path.relative_to(folder).as_posix())
            member.size = path.stat().st_size
            tar.addfile(member, io.BytesIO(path.read_bytes()))
    return content.getvalue()


def gather(arch: str, pythons: list[str], scratch: Path) -> tuple[str, bytes]:
    """Returns shaftwatch's version, and the archive."""
    pip("wheel", "--no-deps", "--wheel-dir", scratch, DEPLOY.parent)
    (wheel,) = scratch.glob("*.whl")
    folder = scratch / "release"
    for python in pythons:
        print(f"Fetching the wheels for Python {python} on {arch}.", file=sys.stderr)
        wheels = folder / "wheels" / python
        download(wheel, arch, python, wheels)
        installed = [path for path in sorted(wheels.iterdir()) if not path.name.startswith("pip-")]
        (folder / f"requirements-{python}.txt").write_text("".join(map(requirement, installed)))
    for path in (path for pattern in CARRIED for path in DEPLOY.glob(pattern)):
        shutil.copy(path, folder)
    return wheel.name.split("-")[1], archive(folder)


def build(arch: str, pythons: list[str], out: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        version, payload = gather(arch, pythons, Path(scratch))
    script, digest = (DEPLOY / "install.sh").read_text(), hashlib.sha256(payload).hexdigest()
    values = {
        "RELEASE": f"{version}-{digest[:8]}",
        "ARCH": arch,
        "PYTHONS": " ".join(pythons),
        "SHA256": digest,
        "LINES": str(script.count("\n")),
    }
    for name, value in values.items():
        script = script.replace(f"@{name}@", value)
    out.mkdir(parents=True, exist_ok=True)
    path = out / f"shaftwatch-{version}-{arch}.run"
    path.write_bytes(script.encode() + payload)
    path.chmod(0o755)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", choices=["x86_64", "aarch64"], default=platform.machine(), help="the gateway's")
    parser.add_argument("--python", nargs="+", default=PYTHONS, help=f"the gateway's; default: {' '.join(PYTHONS)}")
    parser.add_argument("--out", type=Path, default=Path("dist"), help="the folder to write to; default: dist")
    options = parser.parse_args()
    print(build(options.arch, options.python, options.out))


if __name__ == "__main__":
    main()
