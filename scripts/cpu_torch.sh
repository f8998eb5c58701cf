#!/usr/bin/env bash
# On a computer with no NVIDIA GPU, installs PyTorch's CPU build, which spares 3 GB of CUDA.
# If that build cannot be had, the installation that follows takes the usual one.
# TORCH_INDEX names a mirror; set it empty to skip this.   usage: cpu_torch.sh PYTHON
python=${1:?usage: cpu_torch.sh PYTHON}
index=${TORCH_INDEX-https://download.pytorch.org/whl/cpu}

if [[ -z $index || $(uname -s) != Linux || -e /dev/nvidiactl ]] || command -v nvidia-smi >/dev/null; then
  exit 0
fi
# Without dependencies, so that all else comes from the user's own index.
"$python" -m pip install --no-deps --index-url "$index" --retries 0 --timeout 10 \
  --constraint "$(dirname "$0")/../constraints.txt" torch torchvision 2>/dev/null ||
  echo "PyTorch's CPU build is out of reach, so the usual one will be installed. It runs on a CPU too."
