#!/usr/bin/env bash
# Trains an attention model and the view check from public weights.
# Usage: scripts/bundled/train.sh DATA OUT, after `make install gazebo`. Repeat it to resume.
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")
PATH=$here/../../.venv/bin:$PATH

if [[ ! -e $out/gathered ]]; then
  surgatt data render --out "$out/set" --scenes 40 --frames 12 --overwrite
  surgatt data render --out "$out/set" --scenes 8 --frames 16 --engine gazebo --seed 2000 --overwrite
  python "$here/training_set.py" "$data" "$out/set"
  touch "$out/gathered"
fi
[[ -e $out/detector/manifest.json ]] ||
  surgatt train detector "$out/set" --collage 0.3 --epochs "${EPOCHS:-19}" \
    --terms "$(<"$here/terms.txt")" --out "$out/detector"
[[ -e $out/attention/manifest.json ]] ||
  surgatt train tracker "$out/set" --from "$out/detector" --pairs 5000 --out "$out/attention"
python "$here/view_check.py" "$data" "$out/set" "$out/detector" "$out/view"
echo "Copy manifest.json and weights.safetensors of $out/attention and $out/view to models/."
