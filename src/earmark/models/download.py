"""One download, from a URL or from the Python package index that the user's pip is set to."""

import os
import sys

import requests
from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, PyPISimple

from earmark.core.errors import EarmarkError
from earmark.core.progress import progress_bar

_TIMEOUT = (5, 60)  # Seconds to connect, and between bytes.


def download(source: str, label: str) -> bytes:
    """The bytes of a URL, or of the archive that "project/archive" names."""
    print(f"earmark: fetching {label}", file=sys.stderr)
    try:
        with requests.get(source if "://" in source else _archive_url(source), stream=True, timeout=_TIMEOUT) as reply:
            reply.raise_for_status()
            content = bytearray()
            with progress_bar("Fetching", int(reply.headers.get("Content-Length", 0)) or None) as advance:
                for block in reply.iter_content(2**16):
                    content += block
                    advance(len(block))
            return bytes(content)
    # These messages reach reports, so they leave out the address, which may hold a password.
    except requests.HTTPError as error:
        raise EarmarkError(f"the server answered {getattr(error.response, 'status_code', 'an error')}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise EarmarkError("the download was cut short") from error
    except requests.RequestException as error:
        raise EarmarkError("the server cannot be reached") from error


def _archive_url(source: str) -> str:
    project, _, archive = source.partition("/")
    with PyPISimple(os.environ.get("PIP_INDEX_URL", PYPI_SIMPLE_ENDPOINT)) as index:
        try:
            packages = index.get_project_page(project, timeout=_TIMEOUT).packages
        except NoSuchProjectError:
            packages = []
    for package in packages:
        if package.filename == archive:
            return package.url
    raise EarmarkError(f"the package index does not list {archive}")
