"""The files that hold a bag's messages. Each is read front to back, as far as it is whole."""
