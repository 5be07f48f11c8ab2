"""The tests must pass whatever an instructor has set in `_config.yml`."""

import re

from qlib.bundle_paths import BUNDLE
from qlib.course.chapter_lists import released_solutions
from qlib.course.folder import files
from qlib.course.site.release import is_private

RELEASED = released_solutions(BUNDLE)
WITHHELD = [path for path in files(BUNDLE, ["solutions"]) if is_private(path, RELEASED)]


def configure(course, key, value):
    path = course / "_config.yml"
    text = re.sub(rf"(?m)^( +{key}):.*(\n +- .*)*", rf"\1: {value}", path.read_text("utf-8"))
    path.write_text(text, "utf-8")
