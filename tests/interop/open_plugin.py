"""Opens a plugin whose globals are evaluated as it loads, asks it about them, and exits."""

import ctypes
import sys

plugin = ctypes.CDLL(sys.argv[1])
plugin.globals_are_right.restype = ctypes.c_bool
sys.exit(0 if plugin.globals_are_right() else 1)
