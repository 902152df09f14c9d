"""The strategy files that ship with the package."""

from pathlib import Path

from portclust.errors import SettingsError, suggest
from portclust.settings.kinds import spelling

PACKAGE = Path(__file__).parents[1]
# A wheel carries the checkout's folder inside the package.
FOLDER = (PACKAGE if (PACKAGE / "strategies").is_dir() else PACKAGE.parent) / "strategies"


def presets() -> dict[str, Path]:
    return {file.stem: file for file in sorted(FOLDER.glob("*.toml"))}


def preset_file(name: str) -> Path:
    if spelling(name) not in presets():
        raise SettingsError(f"There is no preset '{name}'. {suggest(name, presets())}")
    return presets()[spelling(name)]
