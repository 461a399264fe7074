"""Pixels, rays and metres: the camera and the places of seats and targets."""
