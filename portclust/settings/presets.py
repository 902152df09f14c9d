"""The strategy files that ship with the package."""

from os import PathLike
from pathlib import Path

from portclust.errors import SettingsError, suggest
from portclust.settings.kinds import spelling

PACKAGE = Path(__file__).parents[1]
# A wheel carries the checkout's folder inside the package.
FOLDER = (PACKAGE if (PACKAGE / "strategies").is_dir() else PACKAGE.parent) / "strategies"


def presets() -> dict[str, Path]:
    """The file of each preset, by its name."""
    return {file.stem: file for file in sorted(FOLDER.glob("*.toml"))}


def preset_file(name: str) -> Path:
    if spelling(name) not in presets():
        raise SettingsError(f"There is no preset '{name}'. {suggest(name, presets())}")
    return presets()[spelling(name)]


def file_or_preset(name: str | PathLike[str], folder: Path = Path()) -> Path:
    """A strategy file in `folder`, or else the preset of that name. A preset has no suffix."""
    file = folder / Path(name).expanduser()
    return file if file.is_file() or file.suffix else preset_file(str(name))
