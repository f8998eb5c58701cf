# For a robot PC. UNTRIED: it has never been built. docs/install.md has the commands.
FROM ros:jazzy-ros-base

# Set it empty for an NVIDIA GPU, which the build cannot see.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ARG DEBIAN_FRONTEND=noninteractive
ARG PIP_NO_CACHE_DIR=1
SHELL ["/bin/bash", "-c"]

COPY . /opt/surgatt_ws/src/surgatt_ros
RUN apt-get update && apt-get install -y --no-install-recommends sudo \
    && source /opt/ros/jazzy/setup.bash \
    && /opt/surgatt_ws/src/surgatt_ros/scripts/install_jazzy.sh /opt/surgatt_ws \
    && rm -rf /var/lib/apt/lists/*

# The lab's folder is the home, so that the converted models and the port's cone outlive a container.
ENV HOME=/lab
ENV FASTRTPS_DEFAULT_PROFILES_FILE=/opt/surgatt_ws/install/surgatt_ros/share/surgatt_ros/config/fastdds_two_hosts.xml
WORKDIR /lab
ENTRYPOINT ["/bin/bash", "-c", "source /opt/surgatt_ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["surgatt", "doctor"]
