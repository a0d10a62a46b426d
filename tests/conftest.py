from types import SimpleNamespace

import pytest

from fgsym.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command line in a scratch folder. `files` are written there first."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, files=None):
        for name, content in (files or {}).items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
