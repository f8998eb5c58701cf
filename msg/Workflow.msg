# Where the operation stands. It is published just before each PrimaryIntention.

std_msgs/Header header         # That of the intention.

string phase                   # Such as clipping_cutting, or unknown.
float32 phase_confidence       # How often such a phase is right. 0 for unknown.
string next_phase              # The likeliest phase after this one. Empty if the phase is unknown.
float32 next_phase_confidence

bool unexpected                # The grammar gave the intention under a 5 % chance of coming next.
