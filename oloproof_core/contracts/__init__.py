"""What plugins extend, and the frozen records that the layers above pass around."""
