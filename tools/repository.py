"""The address of the book's repository, as `_config.yml` holds it and as people paste it."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

import yaml

from tools import Stop

EXAMPLE = "https://github.com/OWNER/NAME"

_SSH = re.compile(r"[\w.-]+@([\w.-]+):(?!\d+/)/?(.*)")
_HOST = re.compile(r"([a-z0-9-]+\.)+[a-z]{2,}")
_PART = re.compile(r"(?!\.+$)[\w.~-]+", re.ASCII)
_URL_LINE = re.compile(r"(?m)^(repository:.*\n(?:[ #].*\n)*? +url:).*")


@dataclass(frozen=True)
class Repository:
    url: str  # https://HOST/OWNER/NAME
    branch: str

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def path(self) -> str:
        return urlsplit(self.url).path.strip("/")


def web_address(pasted: str) -> str:
    """The https address of a repository. A name or a password in front of the host is dropped."""
    text = pasted.strip()
    if ssh := _SSH.fullmatch(text):
        text = f"ssh://{ssh[1]}/{ssh[2]}"
    refusal = Stop(f"that is not the address of a repository. Give one such as {EXAMPLE}")
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
        port = f":{url.port}" if url.port and url.scheme.endswith("https") else ""
    except ValueError:
        raise refusal from None
    host = (url.hostname or "").removeprefix("www.")
    parts = url.path.split("/-/")[0].strip("/").split("/")  # after /-/ comes a page of GitLab's
    if host == "github.com":
        parts = parts[:2]  # and here one of GitHub's, such as /tree/main
    parts[-1] = parts[-1].removesuffix(".git")
    if host.endswith((".github.io", ".gitlab.io")):
        raise Stop(f"that is the address of a site. Give its repository's, such as {EXAMPLE}")
    known = url.scheme.removeprefix("git+") in ("https", "http", "ssh", "git")
    if not (known and _HOST.fullmatch(host) and parts[1:] and all(map(_PART.fullmatch, parts))):
        raise refusal
    return f"https://{host}{port}/{'/'.join(parts)}"


def named_in(config: str) -> Repository | None:
    """The repository that this text of `_config.yml` names, if any."""
    setting = yaml.safe_load(config)["repository"]
    if not setting["url"]:
        return None
    return Repository(web_address(str(setting["url"])), str(setting["branch"]))


def with_address(config: str, pasted: str) -> str:
    """The text of `_config.yml` with this address, and with its comments kept."""
    changed, found = _URL_LINE.subn(rf'\1 "{web_address(pasted)}"', config)
    if not found:
        raise Stop("_config.yml has no line `url:` under `repository:`.")
    return changed
