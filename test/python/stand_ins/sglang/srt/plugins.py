from contextlib import suppress
from importlib.metadata import entry_points


def load_plugins():
    for plugin in entry_points(group="sglang.srt.plugins"):
        with suppress(Exception):
            plugin.load()()
