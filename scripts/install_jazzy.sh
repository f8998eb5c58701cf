#!/usr/bin/env bash
# Builds this checkout in a colcon workspace, on Ubuntu 24.04 with ROS 2 Jazzy from apt.
# The Python libraries go in WORKSPACE/venv; the system's stay as they are. Run it again to update.
set -eo pipefail
usage="usage: $0 [--skip-apt] [WORKSPACE]   (by default ~/surgatt_ws)"
checkout=$(realpath "$(dirname "$0")/..")
workspace=$HOME/surgatt_ws

fail() {
  echo "error: $1" >&2
  exit 1
}

for argument; do
  case $argument in
    --skip-apt) skip_apt=1 ;;
    -h | --help) echo "$usage" && exit ;;
    -*) fail "$argument is unknown. $usage" ;;
    *) workspace=$(realpath --canonicalize-missing "$argument") ;;
  esac
done
[[ $workspace != *[[:space:]]* ]] || fail "ROS cannot run from $workspace: choose a path with no space."
[[ -z $VIRTUAL_ENV ]] || fail "Leave $VIRTUAL_ENV first, with \`deactivate\`: ROS is in the system's Python."

if [[ -z $ROS_DISTRO && -f /opt/ros/jazzy/setup.bash ]]; then
  # shellcheck source=/dev/null
  source /opt/ros/jazzy/setup.bash
fi
[[ $ROS_DISTRO == jazzy ]] ||
  fail "This needs ROS 2 Jazzy: https://docs.ros.org/en/jazzy/Installation/Ubuntu-Install-Debs.html"
python3 -c 'import rclpy' ||
  fail "$(command -v python3) is not the Python of ROS. Take conda or pyenv off the PATH."

if [[ -z $skip_apt ]]; then
  sudo apt-get update
  # shellcheck disable=SC2046
  sudo apt-get install -y ros-dev-tools $("$checkout/scripts/system_packages.sh" --list)
  [[ -f /etc/ros/rosdep/sources.list.d/20-default.list ]] || sudo rosdep init
  rosdep update --rosdistro jazzy
  rosdep install -y --from-paths "$checkout" --ignore-src
fi
"$checkout/scripts/system_packages.sh"

mkdir -p "$workspace/src"
cd "$workspace"
[[ $checkout == "$workspace"/* ]] || ln -sfT "$checkout" src/surgatt_ros
python3 -m venv --system-site-packages venv
touch venv/COLCON_IGNORE
python=$workspace/venv/bin/python
"$checkout/scripts/cpu_torch.sh" "$python"
"$python" - "$checkout/pyproject.toml" >venv/requirements.txt <<'END'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    print(*tomllib.load(file)["project"]["dependencies"], sep="\n")
END
"$python" -m pip install --constraint "$checkout/constraints-jazzy.txt" -r venv/requirements.txt

# CMake would take the system's Python, and so would the nodes, which then miss the libraries.
"$python" -m colcon build --packages-select surgatt_ros --cmake-args "-DPython3_EXECUTABLE=$python"

# shellcheck source=/dev/null
source install/setup.bash
"$python" -c 'import cv_bridge, numpy; cv_bridge.CvBridge().cv2_to_imgmsg(numpy.zeros((2, 2), "u1"))' ||
  fail "cv_bridge does not work in $workspace/venv. \`surgatt doctor\` may say why."
surgatt doctor
echo "Installed. In each new terminal: source $workspace/install/setup.bash"
