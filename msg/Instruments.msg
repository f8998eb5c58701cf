# Every instrument in one frame. It is published just before that frame's FovTarget.

std_msgs/Header header  # That of the image.

Instrument[] instruments
uint32 attended_id      # The one that has the attention, or 0 if none has.
