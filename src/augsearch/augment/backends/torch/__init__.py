"""The torch back end, for accelerators and for floats. Nothing here waits for the device."""
