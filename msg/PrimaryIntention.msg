# The surgeon's primary intention, decoded through the activity grammar.

std_msgs/Header header   # That of the image, or of the external probabilities.

string label             # Such as dissect_cystic_duct, or unknown.
string verb              # The label up to its first underscore.
string target            # The rest of it.
float32 confidence       # How often such a label is right. 0 for unknown.

string raw_label         # The classifier's choice, before the grammar.
bool grammatical         # Whether the procedure is now following the grammar.

string next_label        # The likeliest intention after this one. Empty if there is none.
float32 next_confidence
