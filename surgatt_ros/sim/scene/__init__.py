"""What is simulated: the patient, the instruments, the optics and the scenario."""
