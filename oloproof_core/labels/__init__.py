"""What people say: drawing cases for them, and measuring and correcting judges by their labels."""
