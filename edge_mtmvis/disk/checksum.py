"""The one kind of checksum that the project uses."""

import hashlib
from typing import Annotated

from pydantic import Field

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
