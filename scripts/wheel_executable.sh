#!/bin/sh
# A wheel cannot know its interpreter's path, so lib/surgatt_ros/<node> hands over to bin/<node>.
exec "$(dirname "$0")/../../bin/$(basename "$0")" "$@"
