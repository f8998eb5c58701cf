#!/usr/bin/env bash
# Fails with the command that installs the system packages which `make install` lacks.
# With --list it prints only their names. PYTHON is the interpreter to check.
python=${PYTHON:-python3}
PATH=$PATH:/sbin:/usr/sbin
missing=()

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "error: $python is not Python 3.11 or newer. Name one that is: make PYTHON=python3.11" >&2
  exit 1
fi
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
"$python" -c 'import ensurepip' 2>/dev/null || missing+=("python$version-venv")

if [[ $(uname -s) == Linux ]]; then
  if [[ $(uname -m) == x86_64 ]]; then  # Elsewhere there are no messages to build.
    headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    [[ -f $headers/Python.h ]] || missing+=("python$version-dev")
    for program in cmake g++ make; do
      command -v "$program" >/dev/null || missing+=("$program")
    done
  fi
  libraries=$(ldconfig -p)
  [[ $libraries == *libGL.so.1* ]] || missing+=(libgl1)
  [[ $libraries == *libglib-2.0.so.0* ]] || missing+=(libglib2.0-0)
  [[ $libraries == *libOpenGL.so.0* ]] || missing+=(libopengl0)
  # The simulators render through EGL, on any vendor's driver. Mesa's needs no GPU.
  [[ $libraries == *libEGL.so.1* && $libraries == *libEGL_* ]] ||
    missing+=(libegl1 libegl-mesa0 libgl1-mesa-dri)
fi

if [[ $1 == --list ]]; then
  echo "${missing[*]}"
elif ((${#missing[@]})); then
  echo "error: system packages are missing. On Debian or Ubuntu: sudo apt install ${missing[*]}" >&2
  exit 1
fi
