"""Find a model's files: in a folder, inside this package, or on the Hugging Face Hub.

A file that was downloaded once is used again with no network call. Needs no torch.
"""

import os
import re
from pathlib import Path

from t2l.errors import Refusal, Unavailable
from t2l.text.messages import say, to_say, together

TINY = Path(__file__).parent / "model" / "tiny"
PATIENCE_SECONDS = 8

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)

_HUB_ERROR = to_say(
    "Could not fetch {name}: the Hub answered with error {status}. Try again later."
)
_NO_SUCH_MODEL = to_say(
    "Could not fetch {name}: it is not a folder, and the Hub offers no such model ({status}). "
    "Check the name."
)


class MissingFile(Refusal):
    """The model is there, but it has no file of that name."""


def folder_of(name: str) -> Path | None:
    """The folder that the name means, or None if it means a model on the Hub."""
    if name == "tiny":
        return TINY
    folder = Path(os.path.expanduser(name))  # noqa: PTH111  Path's own raises on "~nobody"
    if name and os.path.isdir(folder):  # noqa: PTH112  and on a name that is too long
        return folder
    if os.path.isfile(folder):  # noqa: PTH113
        raise Refusal(
            say("{name} is a file. Give the folder that holds the model's files.", name=repr(name))
        )
    if not HUB_NAME.fullmatch(name):
        raise Refusal(
            say(
                "{name} is neither a folder nor a Hub name such as openai-community/gpt2, "
                "nor tiny.",
                name=repr(name),
            )
        )
    return None


def cached(name: str, filename: str, revision: str | None = None) -> Path | None:
    """The file, if it is on this computer already."""
    if folder := folder_of(name):
        return folder / filename if (folder / filename).is_file() else None
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, filename, revision=revision)
    except ValueError as error:
        raise Refusal(
            say("{name} is neither a folder nor a Hub name: {error}", name=repr(name), error=error)
        ) from None
    return Path(found) if isinstance(found, str) else None


def find(name: str, filename: str, revision: str | None = None, otherwise: str = "") -> Path:
    """One file of a model, downloaded first, with a progress bar, if need be.

    `otherwise` is what to suggest if the download fails, in place of `tiny`.
    """
    if path := cached(name, filename, revision):
        return path
    if folder_of(name):
        raise MissingFile(
            say(
                "The folder {name} has no {file}. Is it the model's own folder?",
                name=name,
                file=filename,
            )
        )
    return _download(name, filename, revision, otherwise)


def _download(name: str, filename: str, revision: str | None, otherwise: str) -> Path:
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # With no network, hf_hub_download retries for half a minute. This asks just once.
        url = hf_hub_url(name, filename, revision=revision)
        get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)
        # A file enters the cache only when it is whole, so an interrupted download does no harm.
        return Path(hf_hub_download(name, filename, revision=revision))
    except errors.LocalEntryNotFoundError:
        cause = say(
            "Could not fetch {name}: the Hub cannot be reached. Check the network and try again.",
            name=name,
        )
    except errors.EntryNotFoundError:
        raise MissingFile(
            say("{name} has no {file} on the Hub.", name=name, file=filename)
        ) from None
    except errors.GatedRepoError:
        cause = say(
            "Could not fetch {name}: it is gated. Accept its licence on the Hub and run "
            "`hf auth login`.",
            name=name,
        )
    except errors.HfHubHTTPError as error:
        status = getattr(error.response, "status_code", None)
        cause = say(
            _NO_SUCH_MODEL if status in (401, 403, 404) else _HUB_ERROR, name=name, status=status
        )
    except Exception as error:  # each version of the client has its own errors of the network
        cause = say(
            "Could not fetch {name}: {error}. Check the network and the disk and try again.",
            name=name,
            error=_first_line(error),
        )
    raise Unavailable(together(cause, otherwise or say("Or use the built-in model, tiny.")))


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200].rstrip(": .")
