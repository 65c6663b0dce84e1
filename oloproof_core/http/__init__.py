"""Speaking HTTP with care for keys, time and size. It needs the extra `http`."""
