"""The catalogue says which recipes and config groups there are: the shipped ones, and those of the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from senone.core.errors import InputError, SenoneError
from senone.core.plain import folded, from_plain
from senone.core.resources import CONF, RECIPES

DEFAULT_RECIPE = "timit/dnn"


def recipe_names() -> list[str]:
    return sorted(str(file.relative_to(RECIPES).with_suffix("")) for file in RECIPES.glob("*/*.yaml"))


def group_names() -> list[str]:
    return sorted(
        (each.name for each in CONF.iterdir() if each.is_dir() and each.name != "hydra"), key=folded
    )


def group_choices(group: str, folders: Sequence[Path] = ()) -> list[str]:
    """List the shipped choices, and those in the user's `folders`."""
    return sorted({file.stem for home in (CONF, *folders) for file in (home / group).glob("*.yaml")})


@dataclass(frozen=True)
class Catalogue:
    """A recipe comes with the folders in which Hydra looks for its parts."""

    recipe: str
    file: Path | None
    """This is None for a shipped recipe."""
    folders: tuple[Path, ...]
    """These are the user's own."""

    @classmethod
    def of(cls, recipe: str, search_path: Sequence[str] = ()) -> "Catalogue":
        folders = tuple(map(_config_folder, search_path))
        is_file = recipe.lower().endswith((".yaml", ".yml"))
        names = [recipe] if is_file else [f"{recipe}.yaml", f"{recipe}.yml"]
        file = next((home / name for home in folders for name in names if (home / name).is_file()), None)
        if not file and recipe.removesuffix(".yaml") in recipe_names() and not Path(recipe).is_file():
            return cls(recipe.removesuffix(".yaml"), None, folders)
        if file or is_file:
            file = file or from_plain(Path, recipe, "recipe")
            return cls(recipe, file, tuple(dict.fromkeys([file.parent, *folders])))
        if recipe in recipe_names():
            return cls(recipe, None, folders)
        if recipe.lower().endswith(".cntk"):
            raise SenoneError(f"a CNTK experiment is run with `senone cntk configFile={recipe}`")
        known = [file.stem for home in folders for file in sorted(home.glob("*.yaml"))] + recipe_names()
        raise SenoneError(f"there is no recipe {recipe!r}; give a .yaml file, or one of {', '.join(known)}")

    @property
    def homes(self) -> list[Path]:
        """Hydra takes the first file of each name, and a user's config.yaml must not hide the one in CONF."""
        late = [folder for folder in self.folders if (folder / "config.yaml").exists()]
        return [*(folder for folder in self.folders if folder not in late), CONF, RECIPES, *late]

    def group(self, key: str) -> str | None:
        """Give the name of the folder of choices that `key` spells in any case, if there is one."""
        for home in (CONF, *self.folders):
            found = [home]
            for part in key.split("/"):
                found = [
                    path for each in found for path in each.glob("*/") if folded(path.name) == folded(part)
                ]
            if group := next((path for path in found if any(path.glob("*.yaml"))), None):
                return group.relative_to(home).as_posix()
        return None


def _config_folder(text: str) -> Path:
    if "://" in (path := text.removeprefix("file://")):
        raise SenoneError(f"configs are read from folders, not from {text}; use --config-dir FOLDER")
    if not (folder := from_plain(Path, path, "--config-dir")).is_dir():
        raise InputError(folder, "there is no such folder of configs")
    return folder
