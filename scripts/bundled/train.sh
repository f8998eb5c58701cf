#!/usr/bin/env bash
# Trains an attention model and the view check from public weights.
# Usage: scripts/bundled/train.sh DATA OUT, after `make install gazebo`. Repeat it to resume.
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")
PATH=$here/../../.venv/bin:$PATH

if [[ ! -e $out/gathered ]]; then
  python "$here/training_set.py" "$data" "$out/set"
  touch "$out/gathered"
fi
[[ -e $out/detector/manifest.json ]] ||
  OMP_NUM_THREADS=1 torchrun --nproc-per-node 2 -m surgatt_ros.cli.main train detector "$out/set" \
    --batch-size 16 --collage 0.4 --epochs "${EPOCHS:-55}" --terms "$(<"$here/terms.txt")" \
    --out "$out/detector"
[[ -e $out/attention/manifest.json ]] ||
  surgatt train tracker "$out/set" --from "$out/detector" --pairs 5000 --out "$out/attention"
python "$here/view_check.py" "$data" "$out/set" "$out/detector" "$out/view"
echo "Copy manifest.json and weights.safetensors of $out/attention and $out/view to models/."
echo "Then run instruments.py and working_hand.py, which measure what that detector sees."
