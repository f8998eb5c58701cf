"""What the attention and intent networks share: a backbone, and the engines that run them."""
