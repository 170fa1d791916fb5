"""Adds the CA of a `shim watch` to each TLS context of a Python program that runs under it.

No variable can do that. REQUESTS_CA_BUNDLE would override the certificates that a program or pip.conf
chose, and without it `requests` would refuse shim's certificate. The CA can vouch only for model hosts.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_RUN = os.path.dirname(_FOLDER)


def _add_ca_to_contexts(ssl):
    load = ssl.SSLContext.load_verify_locations

    def load_verify_locations(self, cafile=None, capath=None, cadata=None):
        load(self, cafile, capath, cadata)
        try:
            load(self, os.path.join(_FOLDER, "ca.pem"))
            # shim's default bundle took the place of certifi's, to which the user may have added.
            if cafile == os.path.join(_RUN, "default-roots.pem") and "certifi" in sys.modules:
                load(self, sys.modules["certifi"].where())
        except EnvironmentError:
            pass

    ssl.SSLContext.load_verify_locations = load_verify_locations


class _SslFinder(object):
    """Waits for `import ssl`, which most programs never need."""

    def find_spec(self, name, path=None, target=None):
        if name != "ssl":
            return None
        # A new list, since the import system is going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        import importlib.util

        spec = importlib.util.find_spec(name)
        run = getattr(spec and spec.loader, "exec_module", None)
        if run is not None:

            def exec_module(module):
                run(module)
                if module.__name__ == "ssl" and hasattr(module, "SSLContext"):
                    _add_ca_to_contexts(module)

            spec.loader.exec_module = exec_module
        return spec


def _give_way():
    """Leaves the path as it would have been, and runs the sitecustomize that this one hides."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        sys.modules["sitecustomize"] = ours
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise


if "ssl" in sys.modules:
    _add_ca_to_contexts(sys.modules["ssl"])
elif sys.version_info >= (3, 4):
    sys.meta_path.insert(0, _SslFinder())
_give_way()
