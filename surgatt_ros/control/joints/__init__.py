"""How real joints answer their setpoints: late, unequally, and through noisy encoders."""
