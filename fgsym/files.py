"""Reading users' files, and replacing them whole or not at all."""

import gzip
import os
import shutil
import tempfile
import unicodedata
import zlib
from pathlib import Path

from fgsym import limits
from fgsym.errors import InputError, Place, located


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, which is gzipped if its name ends in .gz, with its accents composed."""
    place = Place(str(path))
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(limits.FILE_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text; save it with the UTF-8 encoding", place) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read the file: {getattr(error, 'strerror', None) or error}", place) from None
    with located(place):
        limits.require_within(len(text), limits.FILE_BYTES, "the size of the file")
    return unicodedata.normalize("NFC", text)


def replace_file(path: Path, content: str | bytes) -> None:
    """Write a file so that a failure leaves the old one as it was."""
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"cannot write the file: {error.strerror}", Place(str(path))) from None
