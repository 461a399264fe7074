"""Where each seat's head points, and visible smiles, from a classroom camera to MQTT."""
