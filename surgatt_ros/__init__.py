"""Attention-guided control of a surgical endoscope."""

from pkgutil import extend_path

# In a checkout this folder hides the installed one, which holds the generated `msg` package.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
