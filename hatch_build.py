"""Puts the page into a wheel, with its third-party code if npm can fetch that."""

import shutil
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGED = "edge_mtmvis/browser/web"


class PageHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = Path(tempfile.mkdtemp())
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        from edge_mtmvis.browser import vendor
        from edge_mtmvis.errors import InputError

        web, included = Path(self.root, "web"), build_data["force_include"]
        for name in ("src", "page", "package.json", vendor.LOCK):
            included[str(web / name)] = f"{PACKAGED}/{name}"
        try:
            vendor.fetch(web, self.scratch / "vendor")
        except InputError as error:
            # Only the page needs it, so the install goes on.
            self.app.display_warning(f"This wheel will fetch the browser's engine at first use. {error}")
        else:
            included[str(self.scratch / "vendor")] = f"{PACKAGED}/vendor"

    def finalize(self, version, build_data, artifact_path):
        shutil.rmtree(self.scratch)
