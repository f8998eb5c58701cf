"""The follower: how the scope gets to the view that a policy asks for."""
