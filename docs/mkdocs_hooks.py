"""Hooks that let the site use the same relative links as the repository's own pages."""

import contextlib
import io
from pathlib import Path

from mkdocs.structure.files import File, Files

from neuroevo.__main__ import COMMANDS, run

ROOT = Path(__file__).parents[1]
_PUBLISHED = (
    *("README.md", "CHANGELOG.md", "docs/**/*.md", "docs/images/*", "docs/site.css"),
    *("studies/*.md", "studies/*.py", "studies/images/*", "examples/*.py", "experiments/*.toml"),
)


def on_files(files, config):
    """Root the site at the repository, since pages link to the README, studies and examples."""
    of_the_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = sorted(path.relative_to(ROOT) for each in _PUBLISHED for path in ROOT.glob(each))
    ours = [File(str(path), str(ROOT), config.site_dir, use_directory_urls=False) for path in paths]
    return Files([*of_the_theme, *ours])


def on_page_markdown(markdown, page, **_):
    """Add each command's --help to the page on commands."""
    if page.file.src_uri != "docs/reference/commands.md":
        return markdown
    helps = (f"### `{name} --help`\n\n```text\n{_help_of(name)}```" for name in COMMANDS)
    return "\n\n".join([markdown, "## Every flag", *helps])


def _help_of(name):
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        run(name, ["--help"])
    return printed.getvalue()
