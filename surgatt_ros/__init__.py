"""Attention-guided control of a surgical endoscope.

`surgatt_ros.api` and `surgatt_ros.msg` are public. Every other module is private, and may change.
"""

from pkgutil import extend_path

# In a checkout this folder hides the installed one, which holds the generated `msg` package.
__path__ = extend_path(__path__, __name__)
__version__ = "0.3.0"
