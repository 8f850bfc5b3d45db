"""List what the Chinese edition shows in English, and each translation that has a fault."""

import argparse
import sys
import textwrap

from t2l.errors import Refusal
from t2l.text.languages import translations
from tools import ROOT
from tools.translations import catalogues
from tools.translations.templates import templates


def report() -> int:
    missing = 0
    faults: list[str] = []
    for name, template in sorted(templates().items()):
        for entry in catalogues.untranslated(name, template):
            where = "".join(f"{file}: " for file, _ in entry.locations[:1])
            print(f"{name}.po: {where}{textwrap.shorten(catalogues.english(entry), 70)}")
            missing += 1
        if catalogues.path_of(name).exists():
            faults += catalogues.faulty(name)
    total = sum(map(len, templates().values()))
    print(*faults, f"Shown in English: {missing:,} of {total:,}. Faults: {len(faults)}.", sep="\n")
    return int(bool(faults))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python run.py translations", description=__doc__)
    parser.add_argument(
        "--update", action="store_true", help="first bring today's English into the catalogues"
    )
    update = parser.parse_args().update
    try:
        if update:
            fresh = {name: catalogues.updated(name, one) for name, one in templates().items()}
            for name, catalogue in fresh.items():
                catalogues.save(name, catalogue)
            translations.cache_clear()
            print(f"Updated the catalogues in {catalogues.FOLDER.relative_to(ROOT)}.")
        return report()
    except Refusal as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
