#!/usr/bin/env bash
# Trains an attention model and the view check from public weights.
# Usage: scripts/bundled/train.sh DATA OUT, after `make install gazebo`. Repeat it to resume.
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")
PATH=$here/../../.venv/bin:$PATH

# Two processes of one thread each are quicker than one of two.
on_two_cores() { OMP_NUM_THREADS=1 torchrun --nproc-per-node 2 "$@"; }

detector() {
  [[ -e $out/$1/manifest.json ]] ||
    on_two_cores -m surgatt_ros.cli.main train detector "$out/set" --batch-size 16 --collage 0.4 \
      --terms "$(<"$here/terms.txt")" --out "$out/$1" "${@:2}"
}

if [[ ! -e $out/gathered ]]; then
  python "$here/training_set.py" "$data" "$out/set"
  touch "$out/gathered"
fi
detector first --epochs 17
detector second --epochs 19 --from "$out/first" --learning-rate 1.2e-3 --seed 1
[[ -e $out/attention/manifest.json ]] ||
  surgatt train tracker "$out/set" --from "$out/second" --pairs 5000 --out "$out/attention"
python "$here/view_check.py" "$data" "$out/set" "$out/second" "$out/view"
echo "Copy manifest.json and weights.safetensors of $out/attention and $out/view to models/."
echo "Then run instruments.py and working_hand.py, which measure what that detector sees."
