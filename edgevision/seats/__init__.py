"""From heads to seats over time: tracking, attention and smiles."""
